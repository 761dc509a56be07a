#include <algorithm>
#include <numbers>

#include "core/format.h"
#include "core/integer_range.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

/// The axis of a softmax. As in PyTorch, an array of no axes counts as one row.
Axes row_axis(std::string_view operation, const Array& x, std::optional<int> dim) {
  const int axis = dim.value_or(x.ndim() <= 1 || x.ndim() == 3 ? 0 : 1);
  if (x.ndim() == 0 && (axis == 0 || axis == -1)) return {};
  ops::check_axis(operation, axis, x.shape());
  return axis;
}

/// The largest of each row is 0, so no exponential overflows.
Array below_the_largest(const Array& x, const Axes& axis) {
  const Array wide = widen(x);
  return x.size() == 0 ? wide : wide - max(wide, axis, true);
}

/// The value of the integer type `dtype` that is nearest to `bound`, truncated.
int64_t integer_bound(double bound, DType dtype) {
  const IntegerRange range = integer_range(dtype);
  if (bound >= static_cast<double>(range.highest)) return range.highest;
  return static_cast<int64_t>(std::max(bound, static_cast<double>(range.lowest)));
}

}  // namespace

Array relu(const Array& x) { return maximum(x, false); }

Array relu6(const Array& x) { return hardtanh(x, 0, 6); }

Array leaky_relu(const Array& x, double negative_slope) {
  const Array wide = widen(x);
  return narrow_like(x, where(wide > 0, wide, wide * negative_slope));
}

Array elu(const Array& x, double alpha) {
  const Array wide = widen(x);
  return narrow_like(x, where(wide > 0, wide, expm1(wide) * alpha));
}

Array gelu(const Array& x, std::string_view approximate) {
  const Array wide = widen(x);
  if (approximate == "none") {
    return narrow_like(x, wide * ops::float_function("gelu", ops::ScalarOp::normal_cdf, wide));
  }
  if (approximate == "tanh") {
    // (1 + tanh(u)) / 2 is sigmoid(2u), which is shorter and does not cancel.
    constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return narrow_like(x, wide * sigmoid(wide * (square(wide) * (0.044715 * slope) + slope)));
  }
  fail<ValueError>(R"(gelu: approximate is "{}". Give "none" or "tanh".)", approximate);
}

Array sigmoid(const Array& x) { return ops::float_function("sigmoid", ops::ScalarOp::sigmoid, x); }

Array silu(const Array& x) {
  const Array wide = widen(x);
  return narrow_like(x, wide * sigmoid(wide));
}

Array softplus(const Array& x, double beta, double threshold) {
  if (beta == 0) fail<ValueError>("softplus: beta is 0, but the result is divided by it.");
  const Array wide = widen(x);
  const Array scaled = wide * beta;
  return narrow_like(x, where(scaled > threshold, wide, log1p(exp(scaled)) * (1 / beta)));
}

Array mish(const Array& x) {
  const Array wide = widen(x);
  return narrow_like(x, wide * tanh(softplus(wide)));
}

Array hardtanh(const Array& x, double min_val, double max_val) {
  if (!(min_val <= max_val)) {
    fail<ValueError>("hardtanh: min_val {} must not be above max_val {}.", min_val, max_val);
  }
  if (!is_integer(x.dtype())) return clip(x, min_val, max_val);
  return clip(x, integer_bound(min_val, x.dtype()), integer_bound(max_val, x.dtype()));
}

Array hardsigmoid(const Array& x) { return narrow_like(x, relu6(widen(x) + 3) * (1.0 / 6)); }

Array hardswish(const Array& x) {
  const Array wide = widen(x);
  return narrow_like(x, wide * hardsigmoid(wide));
}

Array softmax(const Array& x, std::optional<int> dim) {
  const Axes axis = row_axis("softmax", x, dim);
  const bool is_half = is_floating(x.dtype()) && itemsize(x.dtype()) == 2;
  const Array weights =
      ops::float_function("softmax", is_half ? ops::ScalarOp::rough_exp : ops::ScalarOp::exp,
                          below_the_largest(x, axis));
  return narrow_like(x, weights * reciprocal(sum(weights, axis, true)));
}

Array log_softmax(const Array& x, std::optional<int> dim) {
  const Axes axis = row_axis("log_softmax", x, dim);
  const Array shifted = below_the_largest(x, axis);
  return narrow_like(x, shifted - log(sum(exp(shifted), axis, true)));
}

}  // namespace weft::nn
