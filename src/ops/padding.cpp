#include "ops/padding.h"

#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"

namespace weft::ops {
namespace {

/// `x` without the entries that negative counts cut off.
Array cropped(std::string_view operation, const Array& x, const Shape& before, const Shape& after) {
  Shape shape = x.shape();
  graph::Layout layout = graph::dense_layout(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t front = std::max<int64_t>(-before[axis], 0);
    shape[axis] = std::max<int64_t>(shape[axis] - front + std::min<int64_t>(after[axis], 0), 0);
    layout.offset += front * layout.strides[axis];
  }
  return view(operation, x, shape, layout);
}

/// True in `shape` where the entries of `inner` went.
Array interior(std::string_view operation, const Array& inner, const Shape& shape,
               const Shape& before) {
  Array inside;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == inner.shape()[axis]) continue;
    const Array place = iota(operation, {shape[axis]}, inner.device()) - before[axis];
    const Array own = along_axis(operation, astype(place, u32) < inner.shape()[axis], shape, axis);
    inside = inside.defined() ? inside & own : own;
  }
  return inside;
}

}  // namespace

Array padded(std::string_view operation, const Array& x, const Shape& before, const Shape& after,
             const std::optional<Scalar>& fill) {
  Shape shape = x.shape();
  Shape front = before;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto is_huge = [](int64_t count) {
      return count > graph::max_elements || count < -graph::max_elements;
    };
    if (is_huge(before[axis]) || is_huge(after[axis]) ||
        shape[axis] + before[axis] + after[axis] < 0) {
      fail<ValueError>(
          "{}: axis {} of shape {} cannot be padded by ({}, {}). Its size must stay from 0 to {}.",
          operation, axis, x.shape(), before[axis], after[axis], graph::max_elements);
    }
    shape[axis] += before[axis] + after[axis];
    front[axis] = std::max<int64_t>(before[axis], 0);
  }
  Array kept = cropped(operation, x, before, after);
  if (kept.shape() == shape) return kept;
  const auto filling = [&] {
    return constant(operation, fill.value_or(0), shape, x.dtype(), x.device());
  };
  if (kept.size() == 0) return filling();
  const Array zeroed = make(operation, graph::Pad{front}, shape, x.dtype(), {kept});
  return fill ? where(interior(operation, kept, shape, front), zeroed, filling()) : zeroed;
}

}  // namespace weft::ops
