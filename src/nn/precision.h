#pragma once

// Composites compute in f32 or f64 and round at most once, at the end, however they are fused.

#include "ops/arguments.h"
#include "ops/demote.h"

namespace weft::nn {

inline Array widen(const Array& x) { return astype(x, ops::working_type(x.dtype())); }

/// `result` in the type that a float function of `x` gives.
inline Array narrow_like(const Array& x, const Array& result) {
  return ops::demoted(result, ops::float_type(x.dtype()));
}

}  // namespace weft::nn
