#pragma once

// New arrays, and arrays of another type.

#include <cstdint>

#include "weft/ops/operand.h"

namespace weft {

Array full(const Shape& shape, Scalar value, DType dtype = f32, const Device& device = {});
Array zeros(const Shape& shape, DType dtype = f32, const Device& device = {});
Array ones(const Shape& shape, DType dtype = f32, const Device& device = {});
Array arange(int64_t stop, DType dtype = i64, const Device& device = {});
Array arange(Scalar start, Scalar stop, Scalar step, DType dtype, const Device& device = {});

Array astype(const Array& x, DType dtype);
DType result_type(DType a, DType b);

}  // namespace weft
