// Matrix tiles. A load widens their elements to f32 or i32, so the arithmetic has two forms only.

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/cpu/lane_program.h"
#include "backend/cpu/workgroup.h"
#include "core/format.h"
#include "core/half.h"
#include "lang/quads.h"

namespace weft::backend::cpu {
namespace {

using lang::Op;
using lang::Type;

/// One subgroup's part in a step on tiles.
struct Subgroup {
  const Workgroup& group;
  const Step& step;
  size_t index;

  const lang::TileShape& shape() const { return group.kernel->tile; }
  bool has_integers() const { return shape().input == i8; }

  template <class T = uint32_t>
  T* tile(Register at, Type type = Type::tile_sum) const {
    return reinterpret_cast<T*>(group.data(at)) + index * tile_elements(shape(), type);
  }

  /// Argument `position` counts 16 bytes, and all threads must agree on it.
  uint64_t byte_count(size_t position) const {
    const auto values = group.view<uint32_t>(step.in[position]);
    const size_t first = index * group.kernel->subgroup_size;
    for (size_t lane = first; lane < first + group.kernel->subgroup_size; ++lane) {
      if (values[lane] == values[first]) continue;
      group.fail_at(
          step.id,
          weft::format("divergent tile address: threads {} and {} of a subgroup differ on it",
                       first, lane));
    }
    return uint64_t{values[first]} * 16;
  }

  /// Calls `visit(line, address)` for each row, or column, of a tile in shared memory.
  template <class Visit>
  void for_each_line(uint32_t lines, uint32_t line_bytes, Visit visit) const {
    const BoundMemory& memory = group.memories[group.instruction(step).memory];
    const uint64_t start = byte_count(0);
    const uint64_t stride = byte_count(1);
    const size_t agent = group.kernel->threads + index;
    for (uint32_t line = 0; line < lines; ++line) {
      const uint64_t offset = start + line * stride;
      visit(line, group.reach(step, memory, offset, line_bytes, agent));
      if (memory.log != nullptr)
        group.record(step, *memory.log, offset, line_bytes, agent, group.use_of(step));
    }
  }
};

template <void (*operation)(const Subgroup&)>
void for_each_subgroup(const Step& step, Machine& machine) {
  const Workgroup& group = Workgroup::of(machine);
  const size_t width = group.kernel->subgroup_size;
  for (size_t first = 0; first < group.lanes; first += width) {
    if (group.subgroup_active(step, first)) operation({group, step, first / width});
  }
}

template <class T>
T element_at(const std::byte* line, size_t index) {
  T value;
  std::memcpy(&value, line + index * sizeof(T), sizeof(T));
  return value;
}

/// The bits of an element as f32 or i32. Sums are stored as they are, which `u32` stands for.
uint32_t widen(DType dtype, const std::byte* line, size_t index) {
  if (dtype == f16) return std::bit_cast<uint32_t>(f16_to_float(element_at<uint16_t>(line, index)));
  if (dtype == bf16)
    return std::bit_cast<uint32_t>(bf16_to_float(element_at<uint16_t>(line, index)));
  if (dtype == i8) return static_cast<uint32_t>(int32_t{element_at<int8_t>(line, index)});
  return element_at<uint32_t>(line, index);
}

void load(const Subgroup& subgroup) {
  const lang::TileShape& shape = subgroup.shape();
  const Type type = subgroup.group.instruction(subgroup.step).type;
  const uint32_t rows = type == Type::tile_b ? shape.k : shape.m;
  const uint32_t columns = type == Type::tile_a ? shape.k : shape.n;
  const DType dtype = type == Type::tile_sum ? u32 : shape.input;
  const bool by_columns = subgroup.step.literal == 1;
  const uint32_t length = by_columns ? rows : columns;
  uint32_t* const out = subgroup.tile(subgroup.step.out, type);
  subgroup.for_each_line(
      by_columns ? columns : rows, length * static_cast<uint32_t>(itemsize(dtype)),
      [&](size_t line, const std::byte* address) {
        for (size_t i = 0; i < length; ++i) {
          out[by_columns ? i * columns + line : line * columns + i] = widen(dtype, address, i);
        }
      });
}

void store(const Subgroup& subgroup) {
  const uint32_t columns = subgroup.shape().n;
  const uint32_t* const tile = subgroup.tile(subgroup.step.in[2]);
  subgroup.for_each_line(subgroup.shape().m, columns * 4, [&](size_t row, std::byte* address) {
    std::memcpy(address, tile + row * columns, columns * 4);
  });
}

void zero(const Subgroup& subgroup) {
  std::fill_n(subgroup.tile(subgroup.step.out), tile_elements(subgroup.shape(), Type::tile_sum), 0);
}

/// Where a thread's element is among those of a tile, which are kept by rows.
size_t place_in_tile(Type type, uint32_t lane, uint32_t element) {
  const auto [row, column] = lang::quads::place(type, lane, element);
  return size_t{row} * lang::quads::side + column;
}

void take_element(const Subgroup& subgroup) {
  const uint32_t* const tile = subgroup.tile(subgroup.step.in[0]);
  uint32_t* const out = reinterpret_cast<uint32_t*>(subgroup.group.data(subgroup.step.out)) +
                        subgroup.index * lang::quads::lanes;
  for (uint32_t lane = 0; lane < lang::quads::lanes; ++lane) {
    out[lane] = tile[place_in_tile(Type::tile_sum, lane, subgroup.step.literal)];
  }
}

void join_elements(const Subgroup& subgroup) {
  const Type type = subgroup.group.instruction(subgroup.step).type;
  const DType dtype = type == Type::tile_sum ? u32 : subgroup.shape().input;
  const uint32_t per_argument = sizeof(Words4) / itemsize(dtype);
  uint32_t* const out = subgroup.tile(subgroup.step.out, type);
  for (uint32_t element = 0; element < lang::quads::elements; ++element) {
    const auto words = subgroup.group.view<Words4>(subgroup.step.in.at(element / per_argument));
    for (uint32_t lane = 0; lane < lang::quads::lanes; ++lane) {
      const Words4 own = words[subgroup.index * lang::quads::lanes + lane];
      out[place_in_tile(type, lane, element)] =
          widen(dtype, reinterpret_cast<const std::byte*>(&own), element % per_argument);
    }
  }
}

/// Copies argument `source`. A select on tiles is a `set`, whose condition is the step's mask.
template <size_t source>
void copy(const Subgroup& subgroup) {
  const lang::Instruction& instruction = subgroup.group.instruction(subgroup.step);
  const Type type = subgroup.group.kernel->code[instruction.args[0]].type;
  std::memmove(subgroup.tile(subgroup.step.out, type),
               subgroup.tile(subgroup.step.in[source], type),
               tile_elements(subgroup.shape(), type) * 4);
}

template <class T>
void multiply_as(const Subgroup& subgroup) {
  const T* const a = subgroup.tile<T>(subgroup.step.in[0]);
  const T* const b = subgroup.tile<T>(subgroup.step.in[1]);
  T* const out = subgroup.tile<T>(subgroup.step.out);
  const size_t count = tile_elements(subgroup.shape(), Type::tile_sum);
  for (size_t i = 0; i < count; ++i) out[i] = a[i] * b[i];
}

template <class T>
void multiply_add_as(const Subgroup& subgroup) {
  const auto [input, m, n, k] = subgroup.shape();
  const T* const a = subgroup.tile<T>(subgroup.step.in[0], Type::tile_a);
  const T* const b = subgroup.tile<T>(subgroup.step.in[1], Type::tile_b);
  T* const out = subgroup.tile<T>(subgroup.step.out);
  std::copy_n(subgroup.tile<T>(subgroup.step.in[2]), m * n, out);
  for (size_t row = 0; row < m; ++row) {
    for (size_t inner = 0; inner < k; ++inner) {
      const T factor = a[row * k + inner];
      for (size_t column = 0; column < n; ++column)
        out[row * n + column] += factor * b[inner * n + column];
    }
  }
}

// Integers are taken as unsigned, so that they wrap.
void multiply(const Subgroup& subgroup) {
  subgroup.has_integers() ? multiply_as<uint32_t>(subgroup) : multiply_as<float>(subgroup);
}

void multiply_add(const Subgroup& subgroup) {
  subgroup.has_integers() ? multiply_add_as<uint32_t>(subgroup) : multiply_add_as<float>(subgroup);
}

}  // namespace

StepFunction find_tile_step(const Signature& signature) {
  if (signature.op == Op::tile_store) return for_each_subgroup<store>;
  if (signature.op == Op::tile_element) return for_each_subgroup<take_element>;
  if (signature.result < Type::tile_a) return nullptr;
  switch (signature.op) {
    case Op::tile_zero: return for_each_subgroup<zero>;
    case Op::tile_load: return for_each_subgroup<load>;
    case Op::tile_mul_add: return for_each_subgroup<multiply_add>;
    case Op::tile_join: return for_each_subgroup<join_elements>;
    case Op::mul: return for_each_subgroup<multiply>;
    case Op::get: return for_each_subgroup<copy<0>>;
    case Op::select: return for_each_subgroup<copy<1>>;
    default: return nullptr;
  }
}

}  // namespace weft::backend::cpu
