#include "diagnostics/testing/layers.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace weft::testing::reference {
namespace {

constexpr double activation_ulps = 12;
constexpr double infinity = std::numeric_limits<double>::infinity();

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

Tensor as_float(const Tensor& x) { return is_floating(x.dtype) ? x : widen(x); }

/// `function` of `x`, which may also be off by `absolute` plus `relative` times |x|.
Tensor activation(const Tensor& x, double absolute, double relative, double (*function)(double)) {
  Tensor out = map(as_float(x), activation_ulps, function);
  for (size_t i = 0; i < out.elements.size(); ++i) {
    if (!std::isfinite(out.elements[i].value)) continue;
    const double size = std::abs(x.elements[i].value);
    out.elements[i].error += absolute + (std::isfinite(size) ? relative * size : 0);
  }
  return out;
}

double underflow(DType dtype) { return dtype == f64 ? 0x1p-1010 : 0x1p-118; }

Axes last_axes(const Shape& normalized_shape) {
  std::vector<int> axes;
  for (int axis = -static_cast<int>(normalized_shape.size()); axis < 0; ++axis)
    axes.push_back(axis);
  return axes;
}

Tensor scale_to_unit(const Tensor& x, const Axes& axes, const OptionalTensor& weight, double eps) {
  const Tensor unit = x * rsqrt(mean(square(x), axes, true) + eps);
  return weight ? unit * widen(*weight) : unit;
}

/// Repeats each head of `x` for the query heads that share it.
Tensor for_each_query_head(const Tensor& x, const Tensor& query) {
  if (x.ndim() < 3) return x;
  const int64_t group = query.length(-3) / x.length(-3);
  const auto shared_head = [&](int64_t head) { return std::floor(1.0 * head / group); };
  return take(x, tabulate({query.length(-3)}, i64, shared_head), -3);
}

Tensor causal_mask(int64_t queries, int64_t keys, const Attention& options) {
  return tabulate({queries, keys}, boolean, [&](int64_t i) {
    const int64_t own_key = i / keys + (options.key_length ? keys - queries : 0);
    const int64_t age = own_key - i % keys;
    return age >= 0 && (!options.window || age < *options.window);
  });
}

Tensor apply_masks(Tensor scores, const Attention& options) {
  const Tensor hidden = tensor({}, scores.dtype, {-infinity});
  if (options.mask) {
    const Tensor mask = slice(*options.mask, -1, 0, scores.length(-1));
    scores = mask.dtype == boolean ? where(mask, scores, hidden) : scores + widen(mask);
  }
  if (!options.is_causal) return scores;
  return where(causal_mask(scores.length(-2), scores.length(-1), options), scores, hidden);
}

}  // namespace

Tensor relu(const Tensor& x) { return maximum(x, tensor({}, x.dtype, {0})); }
Tensor sigmoid(const Tensor& x) { return activation(x, underflow(x.dtype), 0, logistic); }
Tensor silu(const Tensor& x) {
  return activation(x, underflow(x.dtype), 0, [](double v) { return v * logistic(v); });
}

Tensor gelu(const Tensor& x, std::string_view approximate) {
  const double relative = 2 * epsilon(compute_type(x.dtype));
  if (approximate == "none") {
    return activation(x, 0, relative,
                      [](double v) { return v * (std::erfc(-v / std::numbers::sqrt2) / 2); });
  }
  // (1 + tanh(u)) / 2 is the logistic function of 2u, which does not cancel.
  return activation(x, 0, relative, [](double v) {
    return v * logistic(2 * std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v));
  });
}

Tensor softmax(const Tensor& x, int dim) {
  const Tensor wide = widen(x);
  const Tensor weights = exp(wide - max(wide, dim, true));
  return narrow(weights / sum(weights, dim, true), x.dtype);
}

Tensor log_softmax(const Tensor& x, int dim) {
  const Tensor wide = widen(x);
  const Tensor shifted = wide - max(wide, dim, true);
  return narrow(shifted - log(sum(exp(shifted), dim, true)), x.dtype);
}

Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
  if (x.ndim() == 1) return squeeze(linear(expand_dims(x, 0), weight, bias), 0);
  const Tensor product = dot_rows(x, weight, x.dtype);
  return bias ? product + *bias : product;
}

Tensor embedding(const Tensor& indices, const Tensor& weight) { return take(weight, indices, 0); }

Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const OptionalTensor& weight,
                  const OptionalTensor& bias, double eps) {
  const Axes axes = last_axes(normalized_shape);
  const Tensor wide = widen(x);
  const Tensor scaled = scale_to_unit(wide - mean(wide, axes, true), axes, weight, eps);
  return narrow(bias ? scaled + widen(*bias) : scaled, x.dtype);
}

Tensor rms_norm(const Tensor& x, const Shape& normalized_shape, const OptionalTensor& weight,
                std::optional<double> eps) {
  const double floor = eps.value_or(epsilon(compute_type(x.dtype)));
  return narrow(scale_to_unit(widen(x), last_axes(normalized_shape), weight, floor), x.dtype);
}

Tensor rotary_table(const Tensor& angles) { return concat({cos(angles), sin(angles)}, -1); }

Tensor rotary_embedding(const Tensor& x, const Tensor& table) {
  const int64_t half = x.length(-1) / 2;
  const Tensor first = widen(slice(x, -1, 0, half));
  const Tensor second = widen(slice(x, -1, half, {}));
  const Tensor cosine = slice(table, -1, 0, half);
  const Tensor sine = slice(table, -1, half, {});
  return narrow(concat({first * cosine - second * sine, second * cosine + first * sine}, -1),
                x.dtype);
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const Attention& options) {
  const Tensor keys = for_each_query_head(slice(key, -2, 0, options.key_length), query);
  const Tensor values = for_each_query_head(slice(value, -2, 0, options.key_length), query);
  const DType wide = compute_type(query.dtype);
  const double scale = options.scale.value_or(1 / std::sqrt(query.length(-1)));
  const Tensor scores = apply_masks(dot_rows(query, keys, wide) * scale, options);

  const Tensor sees_a_key =
      map(max(scores, -1, true), exact, [](double best) { return best == -infinity ? 0 : 1; });
  const Tensor weights = where(sees_a_key, softmax(scores, -1), tensor({}, wide, {0}));
  // Matrix tiles take the weights in the inputs' type.
  return matmul(narrow(weights, query.dtype), values);
}

}  // namespace weft::testing::reference
