#include "ops/arguments.h"

#include "core/format.h"
#include "core/integer_range.h"

namespace weft {
namespace ops {
namespace {

size_t wrap_axis(std::string_view operation, int axis, size_t rank, const Shape& shape) {
  const int count = static_cast<int>(rank);
  if (count == 0)
    fail<AxisError>("{}: axis {} is out of range: shape () has no axes.", operation, axis);
  if (axis < -count || axis >= count) {
    fail<AxisError>("{}: axis {} is out of range for shape {}. Give one from {} to {}.", operation,
                    axis, shape, -count, count - 1);
  }
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

/// Bool, then integers, then floats.
int kind(DType dtype) { return is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

DType own_type(const Operand& operand) {
  if (const Array* array = operand.array()) return array->dtype();
  const auto& value = operand.scalar()->value();
  if (std::holds_alternative<double>(value)) return f32;
  return std::holds_alternative<int64_t>(value) ? i64 : boolean;
}

}  // namespace

size_t check_axis(std::string_view operation, int axis, const Shape& shape) {
  return wrap_axis(operation, axis, shape.size(), shape);
}

size_t check_new_axis(std::string_view operation, int axis, const Shape& shape) {
  return wrap_axis(operation, axis, shape.size() + 1, shape);
}

AxisSet check_axes(std::string_view operation, const Axes& axes, const Shape& shape) {
  if (!axes.list()) return (1U << shape.size()) - 1;
  AxisSet set;
  for (const int given : *axes.list()) {
    const size_t axis = check_axis(operation, given, shape);
    if (set[axis])
      fail<ValueError>("{}: axis {} of shape {} is given twice.", operation, axis, shape);
    set[axis] = true;
  }
  return set;
}

std::optional<Shape> try_broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return try_broadcast(b, a);
  Shape shape = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& size = shape[a.size() - b.size() + axis];
    if (size == 1) size = b[axis];
    if (size != b[axis] && b[axis] != 1) return std::nullopt;
  }
  return shape;
}

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b) {
  if (const auto shape = try_broadcast(a, b)) return *shape;
  fail<ValueError>(
      "{}: shapes {} and {} do not broadcast. From the last axis back, sizes must be equal or 1.",
      operation, a, b);
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return try_broadcast(shape, target) == target;
}

Shape resized(Shape shape, size_t axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

Shape leading(Shape shape, size_t count) {
  for (; count > 0 && !shape.empty(); --count) shape.pop_back();
  return shape;
}

Shape joined(Shape front, const Shape& back) {
  for (const int64_t size : back) front.push_back(size);
  return front;
}

DType promoted_type(const Operand& a, const Operand& b) {
  if (a.array() && b.array()) return result_type(a.array()->dtype(), b.array()->dtype());
  return a.array() ? result_type(own_type(a), *b.scalar()) : result_type(own_type(b), *a.scalar());
}

}  // namespace ops

DType result_type(DType a, Scalar b) {
  const DType weak = ops::own_type(b);
  return ops::kind(weak) > ops::kind(a) ? weak : a;
}

DType result_type(DType a, DType b) {
  if (a == b) return a;
  if (ops::kind(a) != ops::kind(b)) return ops::kind(a) > ops::kind(b) ? a : b;
  if (is_floating(a)) return a == f64 || b == f64 ? f64 : f32;
  for (const DType candidate : {a, b, i32}) {
    const auto holds = [range = integer_range(candidate)](DType other) {
      return range.holds(integer_range(other).lowest) && range.holds(integer_range(other).highest);
    };
    if (holds(a) && holds(b)) return candidate;
  }
  return i64;
}

}  // namespace weft
