#include <numbers>

#include "core/format.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

/// The largest of each row is 0, so no exponential overflows.
Array below_the_largest(const Array& x, int dim) {
  const Array wide = widen(x);
  return x.size() == 0 ? wide : wide - max(wide, dim, true);
}

}  // namespace

Array relu(const Array& x) { return maximum(x, false); }

Array sigmoid(const Array& x) { return ops::float_function("sigmoid", ops::ScalarOp::sigmoid, x); }

Array silu(const Array& x) {
  const Array wide = widen(x);
  return narrow_like(x, wide * sigmoid(wide));
}

Array gelu(const Array& x, std::string_view approximate) {
  const Array wide = widen(x);
  if (approximate == "none") {
    return narrow_like(x, wide * 0.5 * (erf(wide * (std::numbers::sqrt2 / 2)) + 1));
  }
  if (approximate == "tanh") {
    // (1 + tanh(u)) / 2 is sigmoid(2u), which is shorter and does not cancel.
    constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return narrow_like(x, wide * sigmoid(wide * (square(wide) * (0.044715 * slope) + slope)));
  }
  fail<ValueError>(R"(gelu: approximate is "{}". Give "none" or "tanh".)", approximate);
}

Array softmax(const Array& x, int dim) {
  ops::check_axis("softmax", dim, x.shape());
  const Array weights = exp(below_the_largest(x, dim));
  return narrow_like(x, weights * reciprocal(sum(weights, dim, true)));
}

Array log_softmax(const Array& x, int dim) {
  ops::check_axis("log_softmax", dim, x.shape());
  const Array shifted = below_the_largest(x, dim);
  return narrow_like(x, shifted - log(sum(exp(shifted), dim, true)));
}

}  // namespace weft::nn
