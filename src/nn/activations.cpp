#include <algorithm>
#include <numbers>

#include "core/format.h"
#include "core/integer_range.h"
#include "nn/precision.h"
#include "ops/gradient.h"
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

/// `formula` of the widened `x`. Its gradient keeps only `x`, where those of the formula's steps
/// would keep each step, and would make a NaN of an overflow in a branch that is not taken.
Array activation(std::string_view operation, const Array& x,
                 const std::function<Array(const Array&)>& formula,
                 std::function<Array(const Array&)> slope) {
  const auto rule = [slope = std::move(slope)](const ops::Backward& pass) {
    return std::vector{widen(pass.gradient()) * slope(widen(pass.inputs[0]))};
  };
  return ops::with_gradient(operation, {x}, narrow_like(x, formula(widen(x))), rule);
}

Array normal_cdf(const Array& x) {
  return ops::float_function("gelu", ops::ScalarOp::normal_cdf, x);
}

Array exact_gelu(const Array& x) {
  constexpr double peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return activation(
      "gelu", x, [](const Array& v) { return v * normal_cdf(v); },
      [](const Array& v) { return normal_cdf(v) + v * peak * exp(-0.5 * square(v)); });
}

/// (1 + tanh(u)) / 2 is sigmoid(2u), which is shorter and does not cancel.
Array tanh_gelu(const Array& x) {
  static constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * linear;
  static constexpr auto gate = [](const Array& v) {
    return sigmoid(v * (square(v) * cubic + linear));
  };
  return activation(
      "gelu", x, [](const Array& v) { return v * gate(v); },
      [](const Array& v) {
        const Array open = gate(v);
        return open + open * (1 - open) * v * (square(v) * (3 * cubic) + linear);
      });
}

}  // namespace

Array relu(const Array& x) {
  return ops::with_gradient("relu", {x}, maximum(x, false), [](const ops::Backward& pass) {
    return std::vector{where(pass.output() <= 0, 0, pass.gradient())};
  });
}

Array relu6(const Array& x) { return hardtanh(x, 0, 6); }

Array leaky_relu(const Array& x, double negative_slope) {
  const Array wide = widen(x);
  return narrow_like(x, where(wide > 0, wide, wide * negative_slope));
}

Array elu(const Array& x, double alpha) {
  return activation(
      "elu", x, [=](const Array& v) { return where(v > 0, v, expm1(v) * alpha); },
      [=](const Array& v) { return where(v > 0, 1, exp(where(v >= 0, 0, v)) * alpha); });
}

Array gelu(const Array& x, std::string_view approximate) {
  if (approximate == "none") return exact_gelu(x);
  if (approximate == "tanh") return tanh_gelu(x);
  fail<ValueError>(R"(gelu: approximate is "{}". Give "none" or "tanh".)", approximate);
}

Array sigmoid(const Array& x) { return ops::float_function("sigmoid", ops::ScalarOp::sigmoid, x); }

Array silu(const Array& x) {
  const auto slope = [](const Array& v) {
    const Array open = sigmoid(v);
    return open * (1 + v * (1 - open));
  };
  return activation("silu", x, [](const Array& v) { return v * sigmoid(v); }, slope);
}

Array softplus(const Array& x, double beta, double threshold) {
  if (beta == 0) fail<ValueError>("softplus: beta is 0, but the result is divided by it.");
  const auto formula = [=](const Array& v) {
    const Array scaled = v * beta;
    return where(scaled > threshold, v, log1p(exp(scaled)) * (1 / beta));
  };
  const auto slope = [=](const Array& v) {
    return where(v * beta > threshold, 1, sigmoid(v * beta));
  };
  return activation("softplus", x, formula, slope);
}

Array mish(const Array& x) {
  const auto slope = [](const Array& v) {
    const Array open = tanh(softplus(v));
    return open + v * sigmoid(v) * (1 - square(open));
  };
  return activation("mish", x, [](const Array& v) { return v * tanh(softplus(v)); }, slope);
}

Array hardtanh(const Array& x, double min_val, double max_val) {
  if (!(min_val <= max_val)) {
    fail<ValueError>("hardtanh: min_val {} must not be above max_val {}.", min_val, max_val);
  }
  if (is_integer(x.dtype())) {
    return clip(x, integer_bound(min_val, x.dtype()), integer_bound(max_val, x.dtype()));
  }
  // Unlike clip, it has no slope at its bounds.
  const auto rule = [=](const ops::Backward& pass) {
    const Array& v = pass.inputs[0];
    return std::vector{where((v <= min_val) | (v >= max_val), 0, pass.gradient())};
  };
  return ops::with_gradient("hardtanh", {x}, clip(x, min_val, max_val), rule);
}

Array hardsigmoid(const Array& x) { return narrow_like(x, relu6(widen(x) + 3) * (1.0 / 6)); }

Array hardswish(const Array& x) {
  return activation(
      "hardswish", x, [](const Array& v) { return v * hardsigmoid(v); },
      [](const Array& v) { return where(v <= -3, 0, where(v < 3, v * (1.0 / 3) + 0.5, 1)); });
}

Array softmax(const Array& x, std::optional<int> dim) {
  const Axes axis = row_axis("softmax", x, dim);
  const bool is_half = is_floating(x.dtype()) && itemsize(x.dtype()) == 2;
  const Array weights =
      ops::float_function("softmax", is_half ? ops::ScalarOp::rough_exp : ops::ScalarOp::exp,
                          below_the_largest(x, axis));
  const auto rule = [dim](const ops::Backward& pass) {
    const Array y = widen(pass.output());
    const Array g = widen(pass.gradient());
    return std::vector{y * (g - sum(g * y, row_axis("softmax", y, dim), true))};
  };
  const Array result = narrow_like(x, weights * reciprocal(sum(weights, axis, true)));
  return ops::with_gradient("softmax", {x}, result, rule);
}

Array log_softmax(const Array& x, std::optional<int> dim) {
  const Axes axis = row_axis("log_softmax", x, dim);
  const Array shifted = below_the_largest(x, axis);
  const auto rule = [dim](const ops::Backward& pass) {
    const Array g = widen(pass.gradient());
    return std::vector{g -
                       exp(widen(pass.output())) * sum(g, row_axis("log_softmax", g, dim), true)};
  };
  const Array result = narrow_like(x, shifted - log(sum(exp(shifted), axis, true)));
  return ops::with_gradient("log_softmax", {x}, result, rule);
}

}  // namespace weft::nn
