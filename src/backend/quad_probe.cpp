#include "backend/quad_probe.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "lang/memory.h"
#include "lang/quads.h"

namespace weft::backend {
namespace {

using lang::Type;
using lang::Value;
namespace quads = lang::quads;

using ProbeMatrix = std::array<float, size_t{quads::side} * quads::side>;
static_assert(sizeof(ProbeMatrix) == quad_probe_bytes);

/// An element of the matrix for a type of tile: a whole number under 16, which every type holds
/// exactly, and scattered so that no two lines are alike. `Index` is a number or a traced Value.
template <class Index>
Index probe_element(Type type, Index row, Index column) {
  const Index number = row * quads::side + column + static_cast<uint32_t>(type) * 256;
  return (number * number * 0x9e3779b9U) >> 28;
}

/// Stores 2 a b + c. One `b` passes through shared memory, which ties the layout to true positions.
void trace_quad_probe(DType dtype) {
  using namespace lang;
  use_tiles(quads::shape(dtype));
  const auto element = [](Type type, Value row, Value column) {
    return convert(probe_element(type, row, column), Type::f32);
  };
  const auto from_elements = [&](Type type) {
    std::vector<Value> own;
    for (uint32_t i = 0; i < quads::elements; ++i) {
      const auto [row, column] = quads::place(type, local_index(), i);
      own.push_back(element(type, row, column));
    }
    return quads::join(type, pack(own, type == Type::tile_sum ? f32 : dtype));
  };

  const Span shared = Span::shared(dtype, quads::side * quads::side);
  const Value first = local_index() * quads::elements;
  std::vector<Value> run(quads::elements);
  for (uint32_t i = 0; i < quads::elements; ++i) {
    run[i] = element(Type::tile_b, first / quads::side, first % quads::side + i);
  }
  shared.store(first, run);
  barrier();

  const Value a = from_elements(Type::tile_a);
  const Value once = tile_mul_add(a, from_elements(Type::tile_b), from_elements(Type::tile_sum));
  const std::vector<Value> sums =
      quads::split(tile_mul_add(a, shared.load_tile(Type::tile_b, 0, quads::side), once));
  for (uint32_t i = 0; i < quads::elements; ++i) {
    const auto [row, column] = quads::place(Type::tile_sum, local_index(), i);
    Span::buffer(0, f32).store(row * quads::side + column, sums[i]);
  }
}

ProbeMatrix expected_of_probe() {
  ProbeMatrix sums{};
  for (uint32_t i = 0; i < sums.size(); ++i) {
    const uint32_t row = i / quads::side;
    const uint32_t column = i % quads::side;
    uint32_t sum = probe_element(Type::tile_sum, row, column);
    for (uint32_t k = 0; k < quads::side; ++k) {
      sum += 2 * probe_element(Type::tile_a, row, k) * probe_element(Type::tile_b, k, column);
    }
    sums.at(i) = static_cast<float>(sum);
  }
  return sums;
}

bool passes_quad_probe(Device& device, Buffer& scratch, DType dtype) {
  lang::Features assumed = device.capabilities().features;
  assumed.quad_tiles = true;
  const lang::Kernel kernel =
      lang::trace("quad_probe", assumed, quads::lanes, [&] { trace_quad_probe(dtype); }).kernel;
  const auto programs = device.compile(std::array{&kernel});
  const std::array buffers{&scratch};
  device.submit(std::array{Dispatch{.program = programs[0].get(), .buffers = buffers}});
  ProbeMatrix sums{};
  std::memcpy(sums.data(), device.read(scratch, 0, sizeof(sums))->wait().data(), sizeof(sums));
  return sums == expected_of_probe();
}

bool has_cube(const lang::Features& features, DType dtype) {
  return std::ranges::count(features.tiles, quads::shape(dtype)) > 0;
}

}  // namespace

bool may_have_quad_tiles(const lang::Features& features) {
  return features.subgroup_size == quads::lanes && has_cube(features, f16);
}

bool has_quad_tiles(Device& device, Buffer& scratch) {
  const lang::Features& features = device.capabilities().features;
  return may_have_quad_tiles(features) && passes_quad_probe(device, scratch, f16) &&
         (!has_cube(features, bf16) || passes_quad_probe(device, scratch, bf16));
}

}  // namespace weft::backend
