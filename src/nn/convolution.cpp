// A convolution is a product with a view of its input's windows. The view and the padding fuse into
// the matmul's loads, so the windows are never stored.

#include "weft/nn/convolution.h"

#include <algorithm>
#include <numeric>

#include "core/format.h"
#include "nn/precision.h"
#include "nn/spatial.h"
#include "ops/nodes.h"
#include "ops/padding.h"

namespace weft::nn {
namespace {

/// A convolution of a batch, with its arguments checked.
struct Convolution {
  std::string_view operation;
  Array x;       ///< (batch, channels, spatial...)
  Array weight;  ///< (out channels, channels / groups, kernel...)
  int64_t groups = 1;
  Window window;
  Shape before;  ///< The padding of each spatial axis.
  Shape after;
};

Shape spatial_sizes(const Array& x) {
  return Shape(std::span(x.shape().begin() + 2, x.shape().end()));
}

/// `front`, and then `count` axes from `first` on.
std::vector<int> axis_order(std::vector<int> front, int first, size_t count) {
  for (size_t i = 0; i < count; ++i) front.push_back(first + static_cast<int>(i));
  return front;
}

/// Each channel is summed on its own, which is too little work for a matmul.
Array sum_depthwise(const Convolution& conv, const Array& patches) {
  const size_t axes = conv.window.size.size();
  const Shape taps =
      ops::joined(ops::joined({conv.groups}, Shape::filled(axes, 1)), conv.window.size);
  const Array products = widen(patches) * widen(ops::reshaped(conv.operation, conv.weight, taps));
  return narrow_like(conv.x, sum(products, axis_order({}, 2 + static_cast<int>(axes), axes)));
}

/// The result is a view with the channels last in memory, which the next convolution reads fastest.
Array multiply_groups(const Convolution& conv, const Array& patches) {
  const size_t axes = conv.window.size.size();
  const int64_t batch = conv.x.shape(0);
  const int64_t inputs = conv.weight.shape(1);
  const int64_t outputs = conv.weight.shape(0) / conv.groups;
  const Shape places = ops::leading(spatial_sizes(patches), axes);
  const int64_t depth = inputs * conv.window.size.elements();

  // (batch, group, channel, places..., taps...) to (group, batch, places..., channel, taps...)
  const Array grouped = ops::reshaped(
      conv.operation, patches, ops::joined({batch, conv.groups, inputs}, spatial_sizes(patches)));
  std::vector<int> order = axis_order({1, 0}, 3, axes);
  order.push_back(2);
  order = axis_order(order, 3 + static_cast<int>(axes), axes);
  const Array rows = ops::reshaped(conv.operation, permute_dims(grouped, order),
                                   {conv.groups, batch * places.elements(), depth});
  const Array product = ops::matmul_transposed(
      conv.operation, rows,
      ops::reshaped(conv.operation, conv.weight, {conv.groups, outputs, depth}));

  const Shape computed = ops::joined(ops::joined({conv.groups, batch}, places), {outputs});
  const Array by_channel = permute_dims(ops::reshaped(conv.operation, product, computed),
                                        axis_order({1, 0, 2 + static_cast<int>(axes)}, 2, axes));
  return ops::reshaped(conv.operation, by_channel,
                       ops::joined({batch, conv.weight.shape(0)}, places));
}

Array convolve(const Convolution& conv) {
  const Array padded = ops::padded(conv.operation, conv.x, ops::joined({0, 0}, conv.before),
                                   ops::joined({0, 0}, conv.after));
  const Array patches = windows(conv.operation, padded, conv.window);
  const bool is_depthwise = conv.groups > 1 && conv.weight.shape(0) == conv.groups &&
                            conv.weight.shape(1) == 1 && patches.size() <= graph::max_elements;
  return is_depthwise ? sum_depthwise(conv, patches) : multiply_groups(conv, patches);
}

/// Checks what both kinds of convolution ask of their arrays, and gives the input a batch.
Convolution begin(std::string_view operation, size_t axes, const Array& x, const Array& weight,
                  int64_t groups) {
  const size_t rank = x.shape().size();
  if ((rank != axes + 1 && rank != axes + 2) || weight.shape().size() != axes + 2) {
    fail<ValueError>(
        "{}: the input has shape {} and the weight {}. The weight needs {} axes, and the input as "
        "many, or one fewer if it has no batch.",
        operation, x.shape(), weight.shape(), axes + 2);
  }
  const DType dtype = result_type(x.dtype(), weight.dtype());
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: the input is {} and the weight {}. Convert them to a float type.",
                    operation, x.dtype(), weight.dtype());
  }
  if (x.device() != weight.device()) {
    fail<ValueError>("{}: the input is on {} and the weight on {}. Move one with to().", operation,
                     x.device().id(), weight.device().id());
  }
  if (groups < 1 || weight.shape(0) % groups != 0) {
    fail<ValueError>("{}: groups is {}. It must divide the first size of the weight's shape, {}.",
                     operation, groups, weight.shape());
  }
  if (spatial_sizes(weight).elements() == 0) {
    fail<ValueError>("{}: the weight of shape {} has an empty kernel.", operation, weight.shape());
  }
  const Array batch = rank == axes + 1 ? expand_dims(x, 0) : x;
  return {operation, astype(batch, dtype), astype(weight, dtype), groups, {spatial_sizes(weight)}};
}

void check_channels(const Convolution& conv, const Array& x, const Array& weight, int64_t wanted) {
  if (conv.x.shape(1) == wanted) return;
  fail<ValueError>(
      "{}: the input of shape {} has {} channels, but a weight of shape {} in {} groups takes {}.",
      conv.operation, x.shape(), conv.x.shape(1), weight.shape(), conv.groups, wanted);
}

Array finish(const Convolution& conv, const Array& x, const Array& bias) {
  Array result = convolve(conv);
  if (bias.defined()) {
    if (bias.shape() != Shape{result.shape(1)}) {
      fail<ValueError>("{}: the bias has shape {}. It must be ({},), one for each output channel.",
                       conv.operation, bias.shape(), result.shape(1));
    }
    if (bias.device() != x.device()) {
      fail<ValueError>("{}: the input is on {} and the bias on {}. Move one with to().",
                       conv.operation, x.device().id(), bias.device().id());
    }
    result = result + ops::along_axis(conv.operation, bias, result.shape(), 1);
  }
  return x.ndim() < result.ndim() ? squeeze(result, 0) : result;
}

void set_padding(Convolution& conv, const Padding& padding) {
  const size_t axes = conv.window.size.size();
  conv.before = conv.after =
      per_axis(conv.operation, "padding", padding.sizes() ? *padding.sizes() : Sizes(0), axes, 0);
  if (padding.sizes() != nullptr || *padding.name() == "valid") return;
  if (*padding.name() != "same") {
    fail<ValueError>("{}: padding is '{}'. Give numbers, 'valid' or 'same'.", conv.operation,
                     *padding.name());
  }
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t length = conv.x.shape()[2 + axis];
    const int64_t last_start = (length - 1) / conv.window.stride[axis] * conv.window.stride[axis];
    const int64_t total = std::max<int64_t>(last_start + conv.window.span(axis) - length, 0);
    conv.before[axis] = total / 2;
    conv.after[axis] = total - total / 2;
  }
}

Array convolution(std::string_view operation, size_t axes, const Array& x, const Array& weight,
                  const Array& bias, const ConvOptions& options) {
  Convolution conv = begin(operation, axes, x, weight, options.groups);
  check_channels(conv, x, weight, weight.shape(1) * conv.groups);
  conv.window.stride = per_axis(operation, "stride", options.stride, axes, 1);
  conv.window.dilation = per_axis(operation, "dilation", options.dilation, axes, 1);
  set_padding(conv, options.padding);
  return finish(conv, x, bias);
}

/// `x` with `stride - 1` zeros after each entry of its spatial axes.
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

/// Flipped, with the channels in and out of each group swapped.
Array mirrored_weight(const Convolution& conv) {
  const int64_t inputs = conv.weight.shape(0) / conv.groups;
  const int64_t outputs = conv.weight.shape(1);
  const Array flipped = flip(conv.weight, axis_order({}, 2, conv.window.size.size()));
  const Array grouped =
      reshape(flipped, ops::joined({conv.groups, inputs, outputs}, conv.window.size));
  return reshape(swapaxes(grouped, 1, 2),
                 ops::joined({conv.groups * outputs, inputs}, conv.window.size));
}

/// A plain convolution of the spread-out input with the mirrored weight.
Array transposed_convolution(std::string_view operation, size_t axes, const Array& x,
                             const Array& weight, const Array& bias,
                             const ConvTransposeOptions& options) {
  Convolution conv = begin(operation, axes, x, weight, options.groups);
  check_channels(conv, x, weight, weight.shape(0));
  const Shape stride = per_axis(operation, "stride", options.stride, axes, 1);
  const Shape padding = per_axis(operation, "padding", options.padding, axes, 0);
  const Shape extra = per_axis(operation, "output_padding", options.output_padding, axes, 0);
  conv.window.stride = Shape::filled(axes, 1);
  conv.window.dilation = per_axis(operation, "dilation", options.dilation, axes, 1);
  for (size_t axis = 0; axis < axes; ++axis) {
    if (extra[axis] >= std::max(stride[axis], conv.window.dilation[axis])) {
      fail<ValueError>(
          "{}: output_padding is {}. It must be below the stride {} or the dilation {}.", operation,
          extra, stride, conv.window.dilation);
    }
    const int64_t length = conv.x.shape()[2 + axis];
    const int64_t reach = (length - 1) * stride[axis] + conv.window.span(axis) + extra[axis];
    if (length == 0 || reach <= 2 * padding[axis]) {
      fail<ValueError>(
          "{}: an input of shape {} with padding {} leaves no output. Use less padding.", operation,
          x.shape(), padding);
    }
    conv.before.push_back(conv.window.span(axis) - 1 - padding[axis]);
    conv.after.push_back(conv.before[axis] + extra[axis] - (stride[axis] - 1));
  }
  conv.x = spread_out(operation, conv.x, stride);
  conv.weight = mirrored_weight(conv);
  return finish(conv, x, bias);
}

}  // namespace

Array conv1d(const Array& x, const Array& weight, const Array& bias, const ConvOptions& options) {
  return convolution("conv1d", 1, x, weight, bias, options);
}

Array conv2d(const Array& x, const Array& weight, const Array& bias, const ConvOptions& options) {
  return convolution("conv2d", 2, x, weight, bias, options);
}

Array conv_transpose1d(const Array& x, const Array& weight, const Array& bias,
                       const ConvTransposeOptions& options) {
  return transposed_convolution("conv_transpose1d", 1, x, weight, bias, options);
}

Array conv_transpose2d(const Array& x, const Array& weight, const Array& bias,
                       const ConvTransposeOptions& options) {
  return transposed_convolution("conv_transpose2d", 2, x, weight, bias, options);
}

}  // namespace weft::nn
