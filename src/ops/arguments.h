#pragma once

// The checks that the array functions share. Each names the user's `operation` when it raises.

#include <bitset>
#include <optional>
#include <string_view>

#include "weft/ops.h"

namespace weft::ops {

using AxisSet = std::bitset<Shape::capacity>;

/// `axis` of `shape`, counted from the front.
size_t check_axis(std::string_view operation, int axis, const Shape& shape);
/// The same for an axis that is about to be inserted.
size_t check_new_axis(std::string_view operation, int axis, const Shape& shape);
AxisSet check_axes(std::string_view operation, const Axes& axes, const Shape& shape);

std::optional<Shape> try_broadcast(const Shape& a, const Shape& b);
Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b);
/// Whether an array of `shape` can be broadcast to `target`.
bool broadcasts_to(const Shape& shape, const Shape& target);

/// `shape` with another size along `axis`.
Shape resized(Shape shape, size_t axis, int64_t size);
/// `shape` without its last `count` axes, or with none if it has too few.
Shape leading(Shape shape, size_t count);
Shape joined(Shape front, const Shape& back);

/// The type that float functions give for `dtype`.
constexpr DType float_type(DType dtype) { return is_floating(dtype) ? dtype : f32; }
/// The type that they compute in.
constexpr DType working_type(DType dtype) { return dtype == f64 ? f64 : f32; }

/// The type that two operands promote to, host numbers being weak.
DType promoted_type(const Operand& a, const Operand& b);

}  // namespace weft::ops
