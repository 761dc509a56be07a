// Products of 16×16 tiles: on the device's matrix instructions, or else in plain arithmetic, with
// two rows of four sums in each thread.

#include <algorithm>

#include "custom/access.h"
#include "custom/code_tracer.h"

namespace weft::kernel {
namespace {

constexpr int part_rows = 2;
constexpr int part_columns = 4;
constexpr int tile_alignment_bytes = 16;

DType sum_type(DType input) { return input == i8 ? i32 : f32; }

/// A Tile that has been checked. One that strays is moved to the matrix's corner.
struct PlacedTile {
  /// Of the element that is `row` and `column` from its start, as the product sees it.
  Expr position(const Arg& row, const Arg& column) const {
    return is_transposed ? start + column * stride + row : start + row * stride + column;
  }

  Memory& memory;
  Expr start;
  Expr inside;
  uint32_t stride;
  bool is_transposed;
};

PlacedTile place_tile(CodeTracer& tracer, const Tile& tile, DType dtype) {
  Memory& memory = tracer.memory(tile.matrix);
  const int step = tile_alignment_bytes / itemsize(dtype);
  const Shape& shape = memory.shape;
  if (memory.kind != Memory::Kind::shared || shape.size() != 2 ||
      std::min(shape[0], shape[1]) < tile_size || shape[1] % step != 0) {
    tracer.reject(
        "{} holds no tiles. Use a shared matrix of at least 16 by 16, whose columns are a multiple "
        "of {}.",
        memory.name, step);
  }
  if (memory.dtype != dtype) {
    tracer.reject("this tile must be of {}, and {} is of {}. Change one of them.", dtype,
                  memory.name, memory.dtype);
  }
  const std::array corner{tracer.convert_to_store(tile.row, i32, "a tile's row"),
                          tracer.convert_to_store(tile.column, i32, "a tile's column")};
  Expr inside = (corner[1] & (step - 1)) == 0;
  tracer.check(inside, corner[1], tracer.constant(step, i32),
               {tracer.position(), "axis 1 of " + memory.name, kernels::FaultSite::Rule::aligned});
  for (size_t axis = 0; axis < 2; ++axis) {
    const Expr& first = corner.at(axis);
    const Expr is_below = first <= shape[axis] - tile_size;
    const Expr fits = is_below & (first >= 0);
    const Expr last = first + (tile_size - 1);
    const Expr stray = where(is_below, first, last);
    tracer.check(fits, stray, tracer.constant(shape[axis], i32),
                 {tracer.position(), weft::format("axis {} of {}", axis, memory.name)});
    inside = inside & fits;
  }
  return {memory, where(inside, corner[0] * shape[1] + corner[1], 0), inside,
          static_cast<uint32_t>(shape[1]), tile.is_transposed};
}

/// Several products use each tile, and it is loaded for the first.
lang::Value load_tile(CodeTracer& tracer, const PlacedTile& tile, lang::Type type) {
  const lang::Value start = tracer.word(tile.start);
  lang::Value& loaded =
      tracer.cooperation()
          .tiles[{Tracer::current_block(), &tile.memory, start.id, type, tile.is_transposed}];
  if (!loaded.defined()) {
    loaded = tracer.span(tile.memory).load_tile(type, start, tile.stride, tile.is_transposed);
  }
  return loaded;
}

/// The row and column of a thread's first sum.
std::pair<Expr, Expr> first_part() {
  constexpr int across = tile_size / part_columns;
  return {lane_id() / across * part_rows, lane_id() % across * part_columns};
}

void multiply_parts(CodeTracer& tracer, const std::vector<Var>& parts, const PlacedTile& a,
                    const PlacedTile& b) {
  const auto [row, column] = first_part();
  const auto load = [&](const PlacedTile& tile, const Expr& position) {
    return tracer.add({tracer.span(tile.memory).load(tracer.word(position))}, parts[0].dtype());
  };
  loop(0, tile_size, [&](const Expr& k) {
    std::vector<Expr> right;
    right.reserve(part_columns);
    for (int j = 0; j < part_columns; ++j) right.push_back(load(b, b.position(k, column + j)));
    for (int i = 0; i < part_rows; ++i) {
      const Expr left = load(a, a.position(row + i, k));
      for (int j = 0; j < part_columns; ++j) {
        const Var& part = parts[i * part_columns + j];
        part.set(fma(left, right[j], part));
      }
    }
  });
}

}  // namespace

Tile Buffer::tile(const Arg& row, const Arg& column) const { return {*this, row, column}; }

TileSum::TileSum(DType input, Place at) {
  const Tracer::Call call(at);
  CodeTracer& tracer = CodeTracer::of(call, "tiles");
  lane_id();
  if (input != f16 && input != bf16 && input != f32 && input != i8) {
    tracer.reject("there are no tiles of {}. Use f16, bf16, f32 or i8.", input);
  }
  trace_ = call->trace();
  number_ = static_cast<int32_t>(tracer.cooperation().sums.size());
  CodeTracer::Sum& sum = tracer.cooperation().sums.emplace_back(CodeTracer::Sum{input});

  const lang::Features& features = tracer.signature().features;
  const lang::TileShape shape{input, tile_size, tile_size, tile_size};
  // The IR has one kind of tile in a kernel.
  const bool is_native = features.subgroup_size == subgroup_size &&
                         std::ranges::count(features.tiles, shape) > 0 &&
                         (tracer.kernel().tile.m == 0 || tracer.kernel().tile == shape);
  if (is_native) {
    lang::use_tiles(shape);
    sum.tile = tracer.new_variable(tracer.add({lang::tile_zero()}, sum_type(input)));
  }
  for (int i = 0; !is_native && i < part_rows * part_columns; ++i) {
    sum.parts.emplace_back(sum_type(input), 0);
  }
}

void TileSum::add_product(const Tile& a, const Tile& b) const {
  const Tracer::Call call(a.row.place());
  call->require_own(trace_);
  CodeTracer& tracer = CodeTracer::of(call, "tiles");
  const CodeTracer::Sum& sum = tracer.cooperation().sums[number_];
  const PlacedTile left = place_tile(tracer, a, sum.input);
  const PlacedTile right = place_tile(tracer, b, sum.input);
  if (!sum.tile) return multiply_parts(tracer, sum.parts, left, right);
  tracer.with_active_threads([&] {
    const std::array tiles{load_tile(tracer, left, lang::Type::tile_a),
                           load_tile(tracer, right, lang::Type::tile_b)};
    const lang::Value total =
        lang::tile_mul_add(tiles[0], tiles[1], tracer.code(tracer.get(*sum.tile)));
    tracer.set(*sum.tile, tracer.add({total}, sum.tile->dtype()));
  });
}

void TileSum::store(const Tile& target) const {
  const Tracer::Call call(target.row.place());
  call->require_own(trace_);
  CodeTracer& tracer = CodeTracer::of(call, "tiles");
  const CodeTracer::Sum& sum = tracer.cooperation().sums[number_];
  if (target.is_transposed) tracer.reject("a sum is stored by rows. Transpose it as you read it.");
  const PlacedTile tile = place_tile(tracer, target, sum_type(sum.input));
  const lang::Span& span = tracer.span(writable(call, target.matrix));
  when(tile.inside, [&] {
    if (sum.tile) {
      const lang::Value start = tracer.word(tile.start);
      return span.store_tile(start, tile.stride, tracer.code(tracer.get(*sum.tile)));
    }
    const auto [row, column] = first_part();
    for (int i = 0; i < part_rows; ++i) {
      std::vector<lang::Value> values;
      values.reserve(part_columns);
      for (int j = 0; j < part_columns; ++j) {
        values.push_back(tracer.code(sum.parts[i * part_columns + j]));
      }
      span.store(tracer.word(tile.position(row + i, column)), values);
    }
  });
}

}  // namespace weft::kernel
