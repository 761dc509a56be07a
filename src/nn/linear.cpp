#include "core/format.h"
#include "ops/autocast.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"

namespace weft::nn {

Array linear(const Array& x, const Array& weight, const Array& bias) {
  if (weight.ndim() == 1 && x.ndim() > 0 && x.shape(-1) == weight.size()) {
    const Array column = bias.defined() ? expand_dims(bias, -1) : bias;
    return squeeze(linear(x, expand_dims(weight, 0), column), -1);
  }
  if (x.ndim() == 0 || weight.ndim() != 2 || x.shape(-1) != weight.shape(1)) {
    fail<ValueError>(
        "linear: an input of shape {} does not match a weight of shape {}. They must be (..., in) "
        "and (out, in).",
        x.shape(), weight.shape());
  }
  const Shape shape = ops::resized(x.shape(), x.shape().size() - 1, weight.shape(0));
  const Array rows = x.ndim() == 1 ? expand_dims(x, 0) : x;
  Array product = ops::reshaped(
      "linear", ops::matmul_transposed("linear", ops::autocast(rows), ops::autocast(weight)),
      shape);
  if (!bias.defined()) return product;
  if (!ops::broadcasts_to(bias.shape(), shape)) {
    fail<ValueError>(
        "linear: a bias of shape {} does not match a weight of shape {}. It must be ({},).",
        bias.shape(), weight.shape(), shape.back());
  }
  return product + ops::autocast(bias);
}

}  // namespace weft::nn
