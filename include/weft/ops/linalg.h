#pragma once

// Products of matrices.

#include <optional>

#include "weft/ops/operand.h"

namespace weft {

/// NumPy's `matmul`. 16-bit floats sum in f32. `out_dtype` may widen the result: f32 for 16-bit
/// floats, i32 for i8.
Array matmul(const Array& a, const Array& b, std::optional<DType> out_dtype = {});

}  // namespace weft
