// The convolution functions, which check their arguments for nn/convolve.h.

#include "weft/nn/convolution.h"

#include <algorithm>

#include "core/format.h"
#include "nn/convolve.h"
#include "ops/autocast.h"
#include "ops/lost_device.h"
#include "ops/nodes.h"

namespace weft::nn {
namespace {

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
                     ops::id_unless_lost(x.device()), ops::id_unless_lost(weight.device()));
  }
  if (groups < 1 || weight.shape(0) % groups != 0) {
    fail<ValueError>("{}: groups is {}. It must divide the first size of the weight's shape, {}.",
                     operation, groups, weight.shape());
  }
  if (spatial_sizes(weight).elements() == 0) {
    fail<ValueError>("{}: the weight of shape {} has an empty kernel.", operation, weight.shape());
  }
  const Array batch = rank == axes + 1 ? expand_dims(x, 0) : x;
  return {operation,
          ops::autocast(astype(batch, dtype)),
          ops::autocast(astype(weight, dtype)),
          groups,
          {spatial_sizes(weight)}};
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
                       conv.operation, ops::id_unless_lost(x.device()),
                       ops::id_unless_lost(bias.device()));
    }
    result = result + ops::along_axis(conv.operation, ops::autocast(bias), result.shape(), 1);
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
    const int64_t total = conv.window.same_padding(axis, conv.x.shape()[2 + axis]);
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
