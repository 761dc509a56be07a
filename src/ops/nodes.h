#pragma once

// The steps that the array functions are made of. None adds a node that would change nothing, and
// each names the user's `operation` when it raises.

#include <string_view>

#include "ops/arguments.h"
#include "ops/internals.h"

namespace weft::ops {

using kernels::ReduceOp;
using kernels::ScalarOp;

// In creation.cpp

/// What becomes of a host number beside a 16-bit float array.
enum class Precision : uint8_t { of_elements, of_arithmetic };

/// Raises if `dtype` is an integer type that cannot hold `value`.
Array constant(std::string_view operation, const Scalar& value, const Shape& shape, DType dtype,
               const Device& device, Precision precision = Precision::of_elements);
/// The bits that such a constant has in its compute type.
uint64_t constant_bits(std::string_view operation, const Scalar& value, DType dtype,
                       Precision precision);
/// Each element's own position, as i32.
Array iota(std::string_view operation, const Shape& shape, const Device& device);
/// `start + step * x` of the integers `x`, for results that `dtype` holds though steps may wrap.
Array affine(const Array& x, int64_t start, int64_t step, DType dtype);

// In views.cpp

Array view(std::string_view operation, const Array& x, const Shape& shape,
           const graph::Layout& layout);
/// `x` under another shape of as many elements.
Array reshaped(std::string_view operation, const Array& x, const Shape& shape);
Array broadcast(std::string_view operation, const Array& x, const Shape& shape);
/// The layout over `target` that broadcasts `layout`, which is over `shape`.
graph::Layout broadcast_layout(const Shape& shape, const graph::Layout& layout,
                               const Shape& target);
/// The elements of `x`, flattened, laid along `axis` of `shape` and repeated along the others.
Array along_axis(std::string_view operation, const Array& x, const Shape& shape, size_t axis);

// In elementwise.cpp

Array convert(std::string_view operation, const Array& x, DType dtype);
/// `operand` converted and broadcast. A host number goes to `device`.
Array conform(std::string_view operation, const Operand& operand, const Shape& shape, DType dtype,
              const Device& device, Precision precision = Precision::of_elements);
/// `op` of `x`, converted to its `float_type`.
Array float_function(std::string_view operation, ScalarOp op, const Array& x);

// In indexing.cpp

/// Raises unless the indices are integers.
void check_indices(std::string_view operation, const Array& indices);
/// Raises if the indices are not empty, but the axis that they index is.
void check_indexable(std::string_view operation, const Array& x, size_t axis, const Shape& indexed);
/// Integers as i32. Those that do not fit saturate, and so stay out of range.
Array narrow_indices(const Array& indices);
/// `take_along_axis` of indices that broadcast to `x` along the other axes.
Array gather(std::string_view operation, const Array& x, const Array& indices, size_t axis,
             bool wraps = false);
Array take(std::string_view operation, const Array& x, const Array& indices, size_t axis,
           bool wraps);
/// A host number or an array of one integer as an i32 of shape (). A host number outside
/// [0, highest] raises at once, as the `role` of the operation.
Array run_time_index(std::string_view operation, std::string_view role, const Operand& index,
                     int64_t highest, const Device& device);
/// The i32 positions `start` to `start + length - 1`, which must lie on an axis of `size`.
Array window_indices(std::string_view operation, const Operand& start, int64_t length, int64_t size,
                     const Device& device);

// In sort.cpp

/// The i32 positions that sort `axis` stably, cut to the first `keep`.
Array sorted_order(std::string_view operation, const Array& x, size_t axis, int64_t keep,
                   bool descending);

// In matmul.cpp

/// `a` times the transpose of `b`, of shapes (..., m, k) and (..., n, k) whose batches broadcast.
Array matmul_transposed(std::string_view operation, const Array& a, const Array& b,
                        std::optional<DType> out_dtype = {});

}  // namespace weft::ops
