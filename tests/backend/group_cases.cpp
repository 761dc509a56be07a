// Grids, control flow, subgroups and matrix tiles.

#include <algorithm>
#include <numeric>

#include "backend/harness.h"
#include "backend/quad_probe.h"
#include "core/format.h"
#include "lang/quads.h"

namespace weft::backend::testing {
namespace {

using namespace lang;

void check_grid(const Target& target) {
  std::vector<uint32_t> expected(5 * 3 * 2 * 7);
  std::iota(expected.begin(), expected.end(), 1);
  const auto out = target.zeros<uint32_t>(expected.size());
  target.run(7, {2, 3, 5}, {out}, [] {
    const Value i =
        ((group_index(2) * 3 + group_index(1)) * 2 + group_index(0)) * 7 + local_index();
    Span::buffer(0, u32).store(i, i + 1);
  });
  CHECK(target.download<uint32_t>(out) == expected);
}

// Collatz sequences, whose lengths differ from thread to thread, inside a counted loop.
void check_control_flow(const Target& target) {
  std::vector<uint32_t> expected(50);
  for (uint32_t i = 0; i < expected.size(); ++i) {
    for (uint32_t start = i + 1; start < 60; start += 20) {
      for (uint32_t n = start; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) expected[i] += n > 9;
    }
  }
  const auto out = target.zeros<uint32_t>(expected.size());
  target.run(50, {1, 1, 1}, {out}, [] {
    const Variable steps(constant(Type::u32, 0));
    loop(local_index() + 1, param(60), 20, [&](Value start) {
      const Variable n(start);
      loop_while(
          [&] { return n.get() != 1; },
          [&] {
            when(n.get() > 9, [&] { steps.set(steps.get() + 1); });
            when(n.get() % 2 == 0, [&] { n.set(n.get() / 2); }, [&] { n.set(3 * n.get() + 1); });
          });
    });
    Span::buffer(0, u32).store(local_index(), steps.get());
  });
  CHECK(target.download<uint32_t>(out) == expected);
}

void check_subgroups(const Target& target) {
  const uint32_t width = target.features().subgroup_size;
  if (width == 0) return;
  const uint32_t threads = 2 * width;
  std::vector<int32_t> values;
  for (const uint32_t word : random_words(threads))
    values.push_back(static_cast<int32_t>(word % 200) - 100);
  std::vector<int32_t> expected;
  for (uint32_t i = 0; i < threads; ++i) {
    const auto subgroup = std::span(values).subspan(i - i % width, width);
    const int32_t sum = std::accumulate(subgroup.begin(), subgroup.end(), 0);
    expected.insert(expected.end(), {sum, sum, values[i ^ 1], values[i ^ (width - 1)]});
  }

  const auto out = target.zeros<int32_t>(expected.size());
  target.run(threads, {1, 1, 1}, {target.upload(values), out}, [&] {
    const Value whole = Span::buffer(0, i32).load(local_index());
    const Value real = convert(whole, Type::f32);
    const std::array results{subgroup_add(whole), convert(subgroup_add(real), Type::i32),
                             subgroup_shuffle_xor(whole, 1),
                             convert(subgroup_shuffle_xor(real, width - 1), Type::i32)};
    Span::buffer(1, i32).store(local_index() * 4, results);
  });
  CHECK(target.download<int32_t>(out) == expected);
}

/// Each of two subgroups squares the product of its own rows of `a` with `b`, over two steps of k.
struct TileProduct {
  /// Elements in a row of every matrix: more than any tile needs, so that strides matter.
  static constexpr uint32_t side = 64;
  static constexpr uint32_t elements = side * side;

  void trace() const {
    use_tiles(shape);
    const Span left = stage(0);
    const Span right = stage(1);
    const Span sums = Span::shared(shape.input == i8 ? i32 : f32, 2 * shape.m * side);
    barrier();

    const Value first_row = local_index() / features().subgroup_size * shape.m * side;
    const Variable sum(tile_zero());
    loop(constant(Type::u32, 0), param(2), 1, [&](Value step) {
      // Steps are 32 elements apart, which keeps every tile on a multiple of 16 bytes.
      const Value a = left.load_tile(Type::tile_a, first_row + step * 32, side);
      const Value b =
          right.load_tile(Type::tile_b, step * (by_columns ? 32 : 32 * side), side, by_columns);
      sum.set(tile_mul_add(a, b, sum.get()));
    });
    sums.store_tile(first_row, side, sum.get() * sum.get());
    barrier();
    loop(local_index(), 2 * shape.m * shape.n, group_threads(), [&](Value i) {
      Span::buffer(2, i32).store(i,
                                 convert(sums.load(i / shape.n * side + i % shape.n), Type::i32));
    });
  }

  Span stage(int binding) const {
    const Span shared = Span::shared(shape.input, elements);
    loop(local_index() * 4, elements, group_threads() * 4, [&](Value i) {
      std::vector<Value> four = Span::buffer(binding, i32).load(i, 4);
      for (Value& value : four) value = convert(value, compute_type(shape.input));
      shared.store(i, four);
    });
    return shared;
  }

  std::vector<int32_t> expected(const std::vector<int32_t>& a,
                                const std::vector<int32_t>& b) const {
    std::vector<int32_t> squares;
    for (uint32_t row = 0; row < 2 * shape.m; ++row) {
      for (uint32_t column = 0; column < shape.n; ++column) {
        int32_t sum = 0;
        for (uint32_t k = 0; k < side; ++k) {
          if (k % 32 >= shape.k) continue;
          sum += a[row * side + k] * b[by_columns ? column * side + k : k * side + column];
        }
        squares.push_back(sum * sum);
      }
    }
    return squares;
  }

  TileShape shape;
  bool by_columns;
};

// Small integers, so that every type holds them and their sums exactly.
std::vector<int32_t> small_matrix(uint32_t seed) {
  std::vector<int32_t> values;
  for (const uint32_t word : random_words(TileProduct::elements, seed)) {
    values.push_back(static_cast<int32_t>(word % 15) - 7);
  }
  return values;
}

void check_tiles(const Target& target) {
  const std::vector<int32_t> a = small_matrix(1);
  const std::vector<int32_t> b = small_matrix(2);
  for (const TileShape& shape : target.features().tiles) {
    for (const bool by_columns : {false, true}) {
      const TileProduct product{shape, by_columns};
      const auto out = target.zeros<int32_t>(2 * shape.m * shape.n);
      target.run(2 * target.features().subgroup_size, {1, 1, 1},
                 {target.upload(a), target.upload(b), out}, [&] { product.trace(); });
      CHECK_MESSAGE(target.download<int32_t>(out) == product.expected(a, b),
                    format("{} {}x{}x{}, by columns: {}", shape.input, shape.m, shape.n, shape.k,
                           by_columns));
    }
  }
}

/// Adds the square of a matrix to itself, with every tile made of its threads' elements.
void check_quad_tiles(const Target& target) {
  const auto scratch = target.device->allocate(quad_probe_bytes);
  CHECK(has_quad_tiles(*target.device, *scratch) == target.features().quad_tiles);
  if (!target.features().quad_tiles) return;

  const std::vector<int32_t> matrix = small_matrix(3);
  std::vector<int32_t> expected(matrix.begin(), matrix.begin() + 256);
  for (size_t i = 0; i < expected.size(); ++i) {
    for (size_t k = 0; k < 16; ++k)
      expected[i] += matrix[i / 16 * 16 + k] * matrix[k * 16 + i % 16];
  }
  const auto position = [](Type type, uint32_t element) {
    const auto [row, column] = quads::place(type, local_index(), element);
    return row * 16 + column;
  };
  for (const DType dtype : {f16, bf16}) {
    if (std::ranges::count(target.features().tiles, quads::shape(dtype)) == 0) continue;
    const auto tile = [&](Type type) {
      std::vector<Value> own(quads::elements);
      for (uint32_t i = 0; i < own.size(); ++i) {
        own[i] = convert(Span::buffer(0, i32).load(position(type, i)), Type::f32);
      }
      return quads::join(type, pack(own, type == Type::tile_sum ? f32 : dtype));
    };
    const auto out = target.zeros<int32_t>(expected.size());
    target.run(quads::lanes, {1, 1, 1}, {target.upload(matrix), out}, [&] {
      use_tiles(quads::shape(dtype));
      const std::vector<Value> sums =
          quads::split(tile_mul_add(tile(Type::tile_a), tile(Type::tile_b), tile(Type::tile_sum)));
      for (uint32_t i = 0; i < sums.size(); ++i) {
        Span::buffer(1, i32).store(position(Type::tile_sum, i), convert(sums[i], Type::i32));
      }
    });
    CHECK_MESSAGE(target.download<int32_t>(out) == expected, format("{}", dtype));
  }
}

}  // namespace

std::vector<KernelCase> group_cases() {
  return {{"grid", check_grid},
          {"control flow", check_control_flow},
          {"subgroups", check_subgroups},
          {"tiles", check_tiles},
          {"quad tiles", check_quad_tiles}};
}

}  // namespace weft::backend::testing
