// Each gradient is computed by the element that it belongs to, so none needs atomics.

#include "core/rounding.h"
#include "nn/convolve.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "ops/padding.h"

namespace weft::nn {
namespace {

Array weight_gradient(const Convolution& conv, const Array& gradient) {
  const size_t axes = conv.window.size.size();
  const Array patches = patches_of(conv);
  const Shape channels{conv.groups, conv.weight.shape(0) / conv.groups};
  const Shape by_group =
      ops::joined(ops::joined({conv.x.shape(0)}, channels), spatial_sizes(gradient));
  if (is_depthwise(conv, patches)) {
    const Array products = widen(expand_dims(patches, 2)) *
                           widen(reshape(gradient, ops::joined(by_group, Shape::filled(axes, 1))));
    return reshape(sum(products, axis_order({0}, 3, axes)), conv.weight.shape());
  }
  const Array rows = patch_rows(conv, patches);
  const Array columns = permute_dims(reshape(gradient, by_group), axis_order({1, 2, 0}, 3, axes));
  const Array product = ops::matmul_transposed(
      conv.operation, reshape(columns, ops::joined(channels, {rows.shape(1)})),
      matrix_transpose(rows));
  return reshape(product, conv.weight.shape());
}

/// The weight of a convolution of stride 1 that has an input channel for each of `conv`'s and each
/// phase of its stride: tap `q * stride + r` becomes tap `q` of phase `r`.
Array weight_by_phase(const Convolution& conv) {
  const Window& window = conv.window;
  const size_t axes = window.size.size();
  const Array dense = spread_out(conv.operation, conv.weight, window.dilation);
  Shape after{0, 0};
  Shape split = ops::leading(dense.shape(), axes);
  Shape taps;
  std::vector<int> order{0, 1};
  for (size_t axis = 0; axis < axes; ++axis) {
    taps.push_back(divide_up(window.span(axis), window.stride[axis]));
    after.push_back(taps[axis] * window.stride[axis] - dense.shape()[2 + axis]);
    split = ops::joined(split, {taps[axis], window.stride[axis]});
    order.insert(order.begin() + 2 + static_cast<int>(axis), 3 + 2 * static_cast<int>(axis));
    order.push_back(2 + 2 * static_cast<int>(axis));
  }
  const Array whole = ops::padded(conv.operation, dense, Shape::filled(after.size(), 0), after);
  return reshape(permute_dims(reshape(whole, split), order),
                 ops::joined({split[0], split[1] * window.stride.elements()}, taps));
}

/// A convolution of the gradient with the mirrored weight. A stride becomes more channels, not
/// zeros between the gradient's entries, which would be most of the work.
Array input_gradient(const Convolution& conv, const Array& gradient) {
  const Shape& stride = conv.window.stride;
  const size_t axes = stride.size();
  const bool is_strided = stride.elements() > 1;
  Convolution back = conv;
  back.x = gradient;
  back.window.stride = Shape::filled(axes, 1);
  if (is_strided) {
    back.weight = weight_by_phase(conv);
    back.window = {spatial_sizes(back.weight), back.window.stride, back.window.stride};
  }
  back.weight = mirrored_weight(back);

  // Only the steps of the stride that hold entries of the unpadded input are computed.
  const Shape lengths = spatial_sizes(conv.x);
  Shape skipped;
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t first = std::max<int64_t>(conv.before[axis], 0) / stride[axis];
    const int64_t end =
        divide_up(std::max<int64_t>(conv.before[axis] + lengths[axis], 1), stride[axis]);
    back.before[axis] = back.window.span(axis) - 1 - first;
    back.after[axis] = end - gradient.shape()[2 + axis];
    skipped.push_back(conv.before[axis] - first * stride[axis]);
  }
  const Array phases = convolve(back);

  const Shape split =
      ops::joined(ops::joined(ops::leading(conv.x.shape(), axes), stride), spatial_sizes(phases));
  std::vector<int> order{0, 1};
  for (int axis = 0; std::cmp_less(axis, axes); ++axis) {
    order.insert(order.end(), {2 + static_cast<int>(axes) + axis, 2 + axis});
  }
  return join_phases(conv.operation, permute_dims(reshape(phases, split), order), skipped, lengths);
}

}  // namespace

ops::GradientRule convolution_rule(Convolution conv) {
  conv.x = conv.weight = Array();
  return [conv = std::move(conv)](const ops::Backward& pass) {
    Convolution own = conv;
    own.x = pass.inputs[0];
    own.weight = pass.inputs[1];
    return std::vector{pass.wanted[0] ? input_gradient(own, pass.gradient()) : Array(),
                       pass.wanted[1] ? weight_gradient(own, pass.gradient()) : Array()};
  };
}

}  // namespace weft::nn
