#include "core/format.h"
#include "ops/lost_device.h"
#include "ops/nodes.h"
#include "ops/picking.h"

namespace weft {
namespace ops {

void check_indices(std::string_view operation, const Array& indices) {
  if (is_integer(indices.dtype())) return;
  fail<TypeError>("{}: indices must be integers, not {}. Convert them with astype.", operation,
                  indices.dtype());
}

void check_same_device(std::string_view operation, const Array& x, const Operand& other) {
  if (!other.array() || other.array()->device() == x.device()) return;
  fail_for_two_devices(operation, x.device(), other.array()->device());
}

Array narrow_indices(const Array& indices) {
  if (result_type(indices.dtype(), i32) == i32) return astype(indices, i32);
  return astype(clip(indices, indices.dtype() == u32 ? 0 : INT32_MIN, INT32_MAX), i32);
}

void check_indexable(std::string_view operation, const Array& x, size_t axis,
                     const Shape& indexed) {
  if (x.shape()[axis] > 0 || indexed.elements() == 0) return;
  fail<IndexError>("{}: axis {} of shape {} is empty, so every index is out of range.", operation,
                   axis, x.shape());
}

Array gather(std::string_view operation, const Array& x, const Array& indices, size_t axis,
             bool wraps) {
  const Shape shape = resized(x.shape(), axis, indices.shape()[axis]);
  check_indexable(operation, x, axis, shape);
  graph::Gather lookup{static_cast<int>(axis), wraps};
  for (size_t other = 0; other < shape.size(); ++other) {
    if (indices.shape()[other] != shape[other]) lookup.repeated |= 1U << other;
  }
  return make(operation, lookup, shape, x.dtype(), {x, broadcast(operation, indices, shape)});
}

Array take(std::string_view operation, const Array& x, const Array& indices, size_t axis,
           bool wraps) {
  check_indices(operation, indices);
  const Shape& own = x.shape();
  const Array spread =
      reshaped(operation, indices, resized(Shape::filled(own.size(), 1), axis, indices.size()));
  const Shape after(std::span(own.begin() + axis + 1, own.end()));
  const Shape shape = joined(joined(leading(own, own.size() - axis), indices.shape()), after);
  return reshaped(operation, gather(operation, x, spread, axis, wraps), shape);
}

Array run_time_index(std::string_view operation, std::string_view role, const Operand& index,
                     int64_t highest, const Device& device) {
  if (const Array* array = index.array()) {
    if (!is_integer(array->dtype())) {
      fail<TypeError>("{}: {} must be an integer, not {}.", operation, role, array->dtype());
    }
    if (array->size() != 1) {
      fail<ValueError>("{}: {} must be one integer, not an array of shape {}.", operation, role,
                       array->shape());
    }
    return reshaped(operation, narrow_indices(*array), {});
  }
  const int64_t* number = std::get_if<int64_t>(&index.scalar()->value());
  if (!number)
    fail<TypeError>("{}: {} must be an integer, not a float or a bool.", operation, role);
  if (*number < 0 || *number > highest) {
    fail<IndexError>("{}: {} {} is out of range. Give one from 0 to {}.", operation, role, *number,
                     highest);
  }
  return constant(operation, *number, {}, i32, device);
}

Array window_indices(std::string_view operation, const Operand& start, int64_t length, int64_t size,
                     const Device& device) {
  if (length < 0 || length > size) {
    fail<ValueError>("{}: a length of {} does not fit an axis of size {}.", operation, length,
                     size);
  }
  const Array first = run_time_index(operation, "start", start, size - length, device);
  return length == 1 ? first : first + iota(operation, {length}, device);
}

}  // namespace ops

Array take(const Array& x, const Array& indices, int axis) {
  return ops::take("take", x, indices, ops::check_axis("take", axis, x.shape()), true);
}

Array take_along_axis(const Array& x, const Array& indices, int axis) {
  constexpr std::string_view operation = "take_along_axis";
  const size_t indexed = ops::check_axis(operation, axis, x.shape());
  ops::check_indices(operation, indices);
  std::optional<Shape> source;
  if (indices.ndim() == x.ndim()) {
    source = ops::try_broadcast(x.shape(), ops::resized(indices.shape(), indexed, 1));
  }
  if (!source) {
    fail<ValueError>(
        "{}: indices of shape {} do not match shape {}. They need as many axes, which broadcast "
        "apart from axis {}.",
        operation, indices.shape(), x.shape(), indexed);
  }
  return ops::gather(operation, ops::broadcast(operation, x, *source), indices, indexed, true);
}

Array dynamic_slice(const Array& x, int axis, const Operand& start, int64_t length) {
  constexpr std::string_view operation = "dynamic_slice";
  const size_t sliced = ops::check_axis(operation, axis, x.shape());
  const Array window = ops::window_indices(operation, start, length, x.shape()[sliced], x.device());
  const Shape shape = ops::resized(x.shape(), sliced, length);
  return ops::gather(operation, x, ops::along_axis(operation, window, shape, sliced), sliced);
}

}  // namespace weft
