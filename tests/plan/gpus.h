#pragma once

// GPUs that exist only as stated capabilities, for looking at plans.

#include "backend/null.h"
#include "ops/internals.h"
#include "plan/engine.h"
#include "weft/error.h"
#include "weft/nn/functional.h"

namespace weft::testing {

inline Device null_gpu(const lang::Features& features, uint64_t max_buffer_bytes) {
  return Internals::adopt(backend::open_null(
      {.features = features, .max_buffer_bytes = max_buffer_bytes, .compute_units = 128}));
}

inline Device large_gpu() {
  return null_gpu({.max_threads = 1024,
                   .max_shared_bytes = 48 * 1024,
                   .max_buffers = 28,
                   .subgroup_size = 32,
                   .narrow_storage = true,
                   .int64 = true,
                   .tiles = {{f16, 16, 16, 16}}},
                  uint64_t{4} << 30);
}

/// WebGPU's default limits.
inline Device portable_gpu() { return null_gpu({.max_threads = 256}, 128 << 20); }

/// An array in the device's memory, whatever its values.
inline Array stored(const Shape& shape, const Device& device, DType dtype = f16) {
  Array array = ones(shape, dtype, device);
  eval(array);
  return array;
}

template <class Change>
void change_options(const Device& device, const Change& change) {
  plan::Options options = Internals::engine(device).options();
  change(options);
  Internals::engine(device).set_options(options);
}

}  // namespace weft::testing
