#include "nn/convolve.h"

#include "nn/axes.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "ops/padding.h"

namespace weft::nn {
namespace {

/// With more outputs for each channel than this, a matmul has enough to do.
constexpr int64_t most_depthwise_outputs = 4;

Array sum_depthwise(const Convolution& conv, const Array& patches) {
  const size_t axes = conv.window.size.size();
  const Shape channels{conv.groups, conv.weight.shape(0) / conv.groups};
  const Shape taps = ops::joined(ops::joined(channels, Shape::filled(axes, 1)), conv.window.size);
  const Array products =
      widen(expand_dims(patches, 2)) * widen(ops::reshaped(conv.operation, conv.weight, taps));
  const Shape places = ops::leading(spatial_sizes(patches), axes);
  return narrow_like(conv.x,
                     ops::reshaped(conv.operation, sum(products, last_axes(axes)),
                                   ops::joined({conv.x.shape(0), conv.weight.shape(0)}, places)));
}

/// The result is a view with the channels last in memory, which the next convolution reads fastest.
Array multiply_groups(const Convolution& conv, const Array& patches) {
  const size_t axes = conv.window.size.size();
  const int64_t batch = conv.x.shape(0);
  const int64_t outputs = conv.weight.shape(0) / conv.groups;
  const Shape places = ops::leading(spatial_sizes(patches), axes);
  const Array rows = patch_rows(conv, patches);
  const Array product = ops::matmul_transposed(
      conv.operation, rows,
      ops::reshaped(conv.operation, conv.weight, {conv.groups, outputs, rows.shape(2)}));

  const Shape computed = ops::joined(ops::joined({conv.groups, batch}, places), {outputs});
  const Array by_channel = permute_dims(ops::reshaped(conv.operation, product, computed),
                                        axis_order({1, 0, 2 + static_cast<int>(axes)}, 2, axes));
  return ops::reshaped(conv.operation, by_channel,
                       ops::joined({batch, conv.weight.shape(0)}, places));
}

}  // namespace

Shape spatial_sizes(const Array& x) {
  return Shape(std::span(x.shape().begin() + 2, x.shape().end()));
}

std::vector<int> axis_order(std::vector<int> front, int first, size_t count) {
  for (size_t i = 0; i < count; ++i) front.push_back(first + static_cast<int>(i));
  return front;
}

Array patches_of(const Convolution& conv) {
  const Array padded = ops::padded(conv.operation, conv.x, ops::joined({0, 0}, conv.before),
                                   ops::joined({0, 0}, conv.after));
  return windows(conv.operation, padded, conv.window);
}

Array patch_rows(const Convolution& conv, const Array& patches) {
  const size_t axes = conv.window.size.size();
  const int64_t batch = conv.x.shape(0);
  const int64_t inputs = conv.weight.shape(1);
  const int64_t places = ops::leading(spatial_sizes(patches), axes).elements();
  // (batch, group, channel, places..., taps...) to (group, batch, places..., channel, taps...)
  const Array grouped = ops::reshaped(
      conv.operation, patches, ops::joined({batch, conv.groups, inputs}, spatial_sizes(patches)));
  std::vector<int> order = axis_order({1, 0}, 3, axes);
  order.push_back(2);
  order = axis_order(order, 3 + static_cast<int>(axes), axes);
  return ops::reshaped(conv.operation, permute_dims(grouped, order),
                       {conv.groups, batch * places, inputs * conv.window.size.elements()});
}

bool is_depthwise(const Convolution& conv, const Array& patches) {
  const int64_t outputs = conv.weight.shape(0) / conv.groups;
  return conv.groups > 1 && conv.weight.shape(1) == 1 && outputs <= most_depthwise_outputs &&
         patches.size() * outputs <= graph::max_elements;
}

Array convolve(const Convolution& conv) {
  const Array patches = patches_of(conv);
  Array result =
      is_depthwise(conv, patches) ? sum_depthwise(conv, patches) : multiply_groups(conv, patches);
  if (!ops::needs_gradient({conv.x, conv.weight})) return result;
  return ops::with_gradient(conv.operation, {conv.x, conv.weight}, result, convolution_rule(conv));
}

Array spread_out(std::string_view operation, const Array& x, const Shape& stride) {
  Shape split = ops::leading(x.shape(), stride.size());
  Shape spread = split;
  Shape after = Shape::filled(split.size(), 0);
  for (size_t axis = 0; axis < stride.size(); ++axis) {
    const int64_t length = x.shape()[2 + axis];
    split = ops::joined(split, {length, 1});
    after = ops::joined(after, {0, stride[axis] - 1});
    spread.push_back(length * stride[axis]);
  }
  const Array padded = ops::padded(operation, ops::reshaped(operation, x, split),
                                   Shape::filled(split.size(), 0), after);
  return ops::reshaped(operation, padded, spread);
}

Array mirrored_weight(const Convolution& conv) {
  const int64_t inputs = conv.weight.shape(0) / conv.groups;
  const int64_t outputs = conv.weight.shape(1);
  const Array flipped = flip(conv.weight, axis_order({}, 2, conv.window.size.size()));
  const Array grouped =
      reshape(flipped, ops::joined({conv.groups, inputs, outputs}, conv.window.size));
  return reshape(swapaxes(grouped, 1, 2),
                 ops::joined({conv.groups * outputs, inputs}, conv.window.size));
}

}  // namespace weft::nn
