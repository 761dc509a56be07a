#pragma once

// Products of matrices and tensors. 16-bit floats sum in f32.

#include <optional>
#include <string_view>
#include <vector>

#include "weft/ops/operand.h"

namespace weft {

/// NumPy's `matmul`. `out_dtype` may widen the result: f32 for 16-bit floats, i32 for i8.
Array matmul(const Array& a, const Array& b, std::optional<DType> out_dtype = {});

/// Dot products along `axis`, over the other axes broadcast together.
Array vecdot(const Array& a, const Array& b, int axis = -1);

/// Sums over the last `count` axes of `a` and the first `count` of `b`.
Array tensordot(const Array& a, const Array& b, int count = 2);
/// Sums over each axis in `a_axes` together with its partner in `b_axes`.
Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes,
                const std::vector<int>& b_axes);

/// NumPy's `einsum`, as in `einsum("bij,bjk->bik", {a, b})`. Operands are multiplied two at a time
/// by `matmul`, in an order that keeps the products small.
Array einsum(std::string_view subscripts, const std::vector<Array>& operands);

}  // namespace weft
