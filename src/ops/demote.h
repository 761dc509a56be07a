#pragma once

#include "ops/internals.h"
#include "weft/ops.h"

namespace weft::ops {

/// As `astype`, but from f32 to a 16-bit float it rounds only if the result is stored.
inline Array demoted(const Array& x, DType dtype) {
  if (x.dtype() != f32 || itemsize(dtype) != 2) return astype(x, dtype);
  return make("astype", graph::Apply{kernels::ScalarOp::demote}, x.shape(), dtype, {x});
}

}  // namespace weft::ops
