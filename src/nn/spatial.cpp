#include "nn/spatial.h"

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/padding.h"

namespace weft::nn {

Shape per_axis(std::string_view operation, std::string_view argument, const Sizes& sizes,
               size_t axes, int64_t least) {
  const std::vector<int64_t>& list = sizes.list();
  if (list.size() != 1 && list.size() != axes) {
    fail<ValueError>("{}: {} has {} numbers, for {} spatial axes. Give one, or one for each axis.",
                     operation, argument, list.size(), axes);
  }
  for (const int64_t size : list) {
    if (size < least || size > graph::max_elements) {
      fail<ValueError>("{}: {} is {}. Give a number from {} to {}.", operation, argument, size,
                       least, graph::max_elements);
    }
  }
  return list.size() == axes ? Shape(list) : Shape::filled(axes, list[0]);
}

Array windows(std::string_view operation, const Array& x, const Window& window) {
  const size_t leading = x.shape().size() - window.size.size();
  const graph::Layout dense = graph::dense_layout(x.shape());
  Shape shape = x.shape();
  graph::Layout layout = dense;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const int64_t length = x.shape()[leading + axis];
    if (window.span(axis) > length) {
      fail<ValueError>(
          "{}: the kernel {} spans {} entries of spatial axis {}, where the padded input has {}. "
          "Use a smaller kernel, or more padding.",
          operation, to_string(window.size), window.span(axis), axis, length);
    }
    shape[leading + axis] = (length - window.span(axis)) / window.stride[axis] + 1;
    layout.strides[leading + axis] *= window.stride[axis];
    shape.push_back(window.size[axis]);
    layout.strides.push_back(dense.strides[leading + axis] * window.dilation[axis]);
  }
  return ops::view(operation, x, shape, layout);
}

Array join_phases(std::string_view operation, const Array& x, const Shape& skipped,
                  const Shape& lengths) {
  Shape shape = ops::leading(x.shape(), 2 * lengths.size());
  const size_t leading = shape.size();
  Shape before = Shape::filled(leading, 0);
  Shape after = before;
  for (size_t axis = 0; axis < lengths.size(); ++axis) {
    shape.push_back(x.shape()[leading + 2 * axis] * x.shape()[leading + 2 * axis + 1]);
    before.push_back(-skipped[axis]);
    after.push_back(lengths[axis] + skipped[axis] - shape.back());
  }
  return ops::padded(operation, ops::reshaped(operation, x, shape), before, after);
}

}  // namespace weft::nn
