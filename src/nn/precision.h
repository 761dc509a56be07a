#pragma once

// Composites compute in f32 or f64 and round at most once, at the end, however they are fused.

#include "ops/arguments.h"
#include "ops/internals.h"

namespace weft::nn {

inline Array widen(const Array& x) { return astype(x, ops::working_type(x.dtype())); }

/// `result` in the type that a float function of `x` gives.
inline Array narrow_like(const Array& x, const Array& result) {
  const DType dtype = ops::float_type(x.dtype());
  if (result.dtype() != f32 || itemsize(dtype) != 2) return astype(result, dtype);
  return ops::make("astype", graph::Apply{kernels::ScalarOp::demote}, result.shape(), dtype,
                   {result});
}

}  // namespace weft::nn
