#include <algorithm>
#include <numeric>
#include <optional>

#include "autograd/rules.h"
#include "ops/nodes.h"
#include "ops/padding.h"
#include "ops/picking.h"

namespace weft::autograd {
namespace {

/// Values, and the positions that they go to.
struct Placed {
  Array values;
  graph::Layout layout;
};

/// The same with only axes that move, forwards, from the longest stride to the shortest.
Placed in_memory_order(const Array& gradient, const graph::Layout& layout) {
  std::vector<int> repeated;
  std::vector<int> moving;
  for (int axis = 0; axis < gradient.ndim(); ++axis) {
    if (gradient.shape(axis) > 1) (layout.strides[axis] == 0 ? repeated : moving).push_back(axis);
  }
  const Array summed = repeated.empty() ? gradient : sum(gradient, repeated, true);
  std::ranges::sort(moving, std::greater(),
                    [&](int axis) { return std::abs(layout.strides[axis]); });

  const Shape own_strides = graph::dense_layout(summed.shape()).strides;
  Shape shape;
  graph::Layout from;
  graph::Layout to{{}, layout.offset};
  for (const int axis : moving) {
    const int64_t last = gradient.shape(axis) - 1;
    const bool is_reversed = layout.strides[axis] < 0;
    shape.push_back(last + 1);
    from.strides.push_back(is_reversed ? -own_strides[axis] : own_strides[axis]);
    to.strides.push_back(std::abs(layout.strides[axis]));
    if (!is_reversed) continue;
    from.offset += last * own_strides[axis];
    to.offset += last * layout.strides[axis];
  }
  return {ops::view(backward_name, summed, shape, from), to};
}

/// Where the strides divide each other, the source is a box that holds the values in a smaller box.
std::optional<Array> pad_into_place(const Placed& placed, int64_t elements) {
  Shape sizes = placed.values.shape();
  Shape strides = placed.layout.strides;
  if (strides.empty() || strides.back() > 1) {
    if (sizes.size() == Shape::capacity) return std::nullopt;
    sizes.push_back(1);
    strides.push_back(1);
  }
  Shape before;
  Shape after;
  int64_t enclosing = elements;
  for (size_t axis = 0; axis < sizes.size(); enclosing = strides[axis++]) {
    before.push_back(placed.layout.offset % enclosing / strides[axis]);
    after.push_back(enclosing / strides[axis] - before.back() - sizes[axis]);
    if (enclosing % strides[axis] != 0 || after.back() < 0) return std::nullopt;
  }
  return ops::padded(backward_name, ops::reshaped(backward_name, placed.values, sizes), before,
                     after);
}

bool may_overlap(const Placed& placed) {
  int64_t reach = 0;
  for (int axis = placed.values.ndim(); axis-- > 0;) {
    if (placed.layout.strides[axis] <= reach) return true;
    reach += (placed.values.shape(axis) - 1) * placed.layout.strides[axis];
  }
  return false;
}

Array scatter_into_place(const Placed& placed, int64_t elements) {
  const Device device = placed.values.device();
  const Array everywhere = ops::iota(backward_name, {elements}, device);
  const Array positions = ops::flattened(
      backward_name, ops::view(backward_name, everywhere, placed.values.shape(), placed.layout));
  const Array values = ops::flattened(backward_name, placed.values);
  const Array nothing = zeros({elements}, values.dtype(), device);
  return may_overlap(placed) ? add_along_axis(nothing, positions, values, 0)
                             : ops::put_distinct(backward_name, nothing, positions, values, 0);
}

}  // namespace

Array view_gradient(const Shape& shape, const graph::Layout& layout, const Array& gradient) {
  const int64_t elements = shape.elements();
  const bool is_reshape = gradient.size() == elements && graph::is_dense(gradient.shape(), layout);
  if (is_reshape) return ops::reshaped(backward_name, gradient, shape);
  const Placed placed = in_memory_order(gradient, layout);
  const std::optional<Array> padded = pad_into_place(placed, elements);
  return ops::reshaped(backward_name, padded ? *padded : scatter_into_place(placed, elements),
                       shape);
}

}  // namespace weft::autograd
