#pragma once

// Matrix tiles whose elements a thread can reach. No API says which elements a thread holds, so a
// back end sets Features::quad_tiles only after it has seen this layout on the device.
//
// A tile is 16×16, and a subgroup is eight quads of four threads. Quad q holds lines q and q + 8:
// rows, or the columns of a tile_b. Along each line, its thread t holds the pair of neighbours at
// 2t and the pair at 2t + 8. Its first four elements are those of line q.

#include <span>
#include <vector>

#include "lang/trace.h"

namespace weft::lang::quads {

inline constexpr uint32_t side = 16;
inline constexpr uint32_t lanes = 32;
/// That one thread holds.
inline constexpr uint32_t elements = side * side / lanes;

constexpr TileShape shape(DType input) { return {input, side, side, side}; }

template <class Index>
struct Place {
  Index row;
  Index column;
};

/// Of a thread's `element`. `Index` is a number, or a traced Value.
template <class Index>
Place<Index> place(Type type, Index lane, uint32_t element) {
  const Index line = lane / 4 + element / 4 * 8;
  const Index along = lane % 4 * 2 + (element / 2 % 2 * 8 + element % 2);
  if (type == Type::tile_b) return {along, line};
  return {line, along};
}

/// The thread's elements of a tile_sum.
std::vector<Value> split(Value tile, Source source = Source::current());
/// A tile of the thread's elements, packed in words: four for an input, and eight for a tile_sum.
Value join(Type type, std::span<const Value> words, Source source = Source::current());

}  // namespace weft::lang::quads
