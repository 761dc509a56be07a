#pragma once

// Counter-based random numbers: a key and a shape give the same bits on every device.

#include <cstdint>

#include "weft/array.h"

namespace weft::random {

/// Names one stream of numbers. It reaches the kernel at run time, so a new key compiles nothing.
struct Key {
  uint64_t bits = 0;
};

Key key(uint64_t seed);
/// An independent key for each `index`.
Key fold_in(Key key, uint64_t index);

/// Restarts the process's own sequence of keys, which the functions without a key draw from.
/// Until this is called, it differs from run to run.
void seed(uint64_t seed);
/// Draws from the process's sequence.
Key next_key();

/// Where the process's own sequence of keys stands.
struct State {
  uint64_t seed = 0;
  uint64_t drawn = 0;
};

State get_state();
/// The keys that followed that state come again.
void set_state(State state);

/// Uniform u32 words.
Array bits(Key key, const Shape& shape, const Device& device = {});
/// Uniform on [0, 1).
Array uniform(Key key, const Shape& shape, DType dtype = f32, const Device& device = {});
Array normal(Key key, const Shape& shape, DType dtype = f32, const Device& device = {});
/// Uniform integers in [low, high).
Array integers(Key key, int64_t low, int64_t high, const Shape& shape, DType dtype = i64,
               const Device& device = {});
/// An index along the last axis, drawn with the probabilities `softmax(logits)`.
Array categorical(Key key, const Array& logits);

inline Array uniform(const Shape& shape, DType dtype = f32, const Device& device = {}) {
  return uniform(next_key(), shape, dtype, device);
}
inline Array normal(const Shape& shape, DType dtype = f32, const Device& device = {}) {
  return normal(next_key(), shape, dtype, device);
}

}  // namespace weft::random
