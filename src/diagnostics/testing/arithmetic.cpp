#include "diagnostics/testing/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

namespace weft::testing::reference {
namespace {

using Lane = std::span<const Number>;

double smallest_normal(DType dtype) {
  return dtype == f16 ? 0x1p-14 : dtype == f64 ? 0x1p-1022 : 0x1p-126;
}

double ulp(double value, DType dtype) {
  const auto bits = std::bit_cast<uint64_t>(std::max(std::abs(value), smallest_normal(dtype)));
  const auto power_of_two = std::bit_cast<double>(bits >> 52 << 52);
  return epsilon(dtype) * power_of_two;
}

/// A step's result, with the step's own tolerance added to the error that its inputs brought.
Number settle(Number x, double ulps, DType dtype) {
  if (!is_floating(dtype)) return {round_to(x.value, dtype)};
  const bool fits_every_type = std::abs(x.value) <= 65504;
  if (!fits_every_type && !std::isfinite(round_to(x.value, dtype)))
    return {round_to(x.value, dtype)};
  if (ulps == exact) return x;
  const double reach = std::abs(x.value) + x.error;
  // In f64 the reference rounds as much as a correct device does.
  x.error += (dtype == f64 ? ulps + std::min(ulps, 1.0) : ulps) * ulp(reach, compute_type(dtype));
  if (itemsize(dtype) == 2) x.error += ulp(reach, dtype);
  const bool may_flush = dtype != f16 && std::abs(x.value) < smallest_normal(dtype);
  if (may_flush) x.error += smallest_normal(dtype);
  return x;
}

bool is_whole(Number x) { return x.error == 0 && x.value == std::trunc(x.value); }

/// Gathers a sum's terms. Small whole numbers add exactly in any order, so they get no tolerance.
struct Total {
  Number sum;
  double magnitude = 0;
  int64_t count = 0;
  bool whole = true;

  void add(Number term) {
    sum = {sum.value + term.value, sum.error + term.error};
    magnitude += std::abs(term.value);
    whole = whole && is_whole(term);
    ++count;
  }
  Number result(DType dtype) const {
    const bool is_exact = whole && magnitude <= 0x1p24;
    const double factor = is_exact ? 0 : (4 + std::sqrt(count)) * epsilon(compute_type(dtype));
    return settle({sum.value, sum.error + factor * magnitude}, rounded, dtype);
  }
};

Tensor host_number(double value, DType dtype) {
  return {{}, dtype, {{is_floating(dtype) ? round_to(value, compute_type(dtype)) : value}}};
}

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double smaller(double a, double b) { return std::isnan(a) || a < b ? a : b; }

Tensor reduce(const Tensor& x, const Axes& axes, bool keepdims, DType dtype,
              Number (*function)(Lane lane, DType dtype)) {
  std::vector<bool> is_reduced(x.ndim(), !axes.list());
  for (const int axis : axes.list().value_or(std::vector<int>{})) is_reduced[x.axis(axis)] = true;
  Shape shape;
  size_t length = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (is_reduced[axis]) length *= x.shape[axis];
    if (keepdims || !is_reduced[axis]) shape.push_back(is_reduced[axis] ? 1 : x.shape[axis]);
  }
  std::vector<int> order(x.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int axis) { return !is_reduced[axis]; });

  const Tensor rows = permute_dims(x, order);
  Tensor out{shape, dtype, Numbers(shape.elements())};
  for (size_t row = 0; row < out.elements.size(); ++row) {
    out.elements[row] = function(Lane(rows.elements).subspan(row * length, length), dtype);
  }
  return out;
}

DType sum_type(DType dtype) { return is_floating(dtype) ? dtype : i64; }

Number sum_of(Lane lane, DType dtype) {
  Total total;
  for (const Number term : lane) total.add(term);
  return total.result(dtype);
}

Number product_of(Lane lane, DType dtype) {
  Number product{1};
  for (const auto [value, error] : lane) {
    product = {product.value * value,
               product.error * (std::abs(value) + error) + std::abs(product.value) * error};
  }
  return settle(product, static_cast<double>(lane.size()), dtype);
}

/// The first NaN, else the first of the largest; with a `sign` of -1, of the smallest.
size_t best_position(Lane lane, double sign) {
  size_t best = 0;
  for (size_t i = 1; i < lane.size() && !std::isnan(lane[best].value); ++i) {
    if (!(sign * lane[i].value <= sign * lane[best].value)) best = i;
  }
  return best;
}

template <int sign>
Number best_of(Lane lane, DType dtype) {
  const double error = std::ranges::max(lane, {}, &Number::error).error;
  return settle({lane[best_position(lane, sign)].value, error}, exact, dtype);
}

template <int sign>
Number position_of_best(Lane lane, DType /*dtype*/) {
  return {static_cast<double>(best_position(lane, sign))};
}

bool is_true(Number x) { return x.value != 0; }

/// The sum of `x` over `axes`, divided by the number of terms less `correction`.
Tensor average(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  const Tensor total = sum(x, axes, keepdims);
  const int64_t terms = x.shape.elements() / std::max<int64_t>(total.shape.elements(), 1);
  return total / host_number(static_cast<double>(terms) - correction, x.dtype);
}

DType float_type(DType dtype) { return is_floating(dtype) ? dtype : f32; }

Number dot(Lane a, Lane b, bool whole, DType dtype) {
  Total total{.count = std::ssize(a), .whole = whole};
  for (size_t i = 0; i < a.size(); ++i) {
    const double product = a[i].value * b[i].value;
    total.sum.value += product;
    total.sum.error += a[i].error * std::abs(b[i].value) + b[i].error * std::abs(a[i].value);
    total.magnitude += std::abs(product);
  }
  return total.result(dtype);
}

Shape batch_of(const Tensor& x) { return Shape(std::span(x.shape.begin(), x.shape.size() - 2)); }

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

}  // namespace

DType compute_type(DType dtype) { return dtype == f64 ? f64 : f32; }

double epsilon(DType dtype) {
  return dtype == f16 ? 0x1p-10 : dtype == bf16 ? 0x1p-7 : dtype == f32 ? 0x1p-23 : 0x1p-52;
}

Tensor widen(Tensor x) {
  const DType dtype = compute_type(x.dtype);
  return astype(std::move(x), dtype);
}

Tensor narrow(Tensor x, DType dtype) {
  if (!is_floating(dtype) || dtype == x.dtype) return x;
  x.dtype = dtype;
  for (Number& element : x.elements) element = settle(element, rounded, dtype);
  return x;
}

Tensor astype(Tensor x, DType dtype) {
  x.dtype = dtype;
  for (Number& element : x.elements) {
    element = element.error == 0 ? Number{round_to(element.value, dtype)}
                                 : settle(element, rounded, dtype);
  }
  return x;
}

Tensor map(Tensor x, double ulps, const std::function<double(double)>& function) {
  for (Number& element : x.elements) {
    Number result{function(element.value)};
    if (element.error > 0) {
      result.error = std::fmax(std::abs(function(element.value - element.error) - result.value),
                               std::abs(function(element.value + element.error) - result.value));
    }
    element = settle(result, ulps, x.dtype);
  }
  return x;
}

Tensor map(const Tensor& a, const Tensor& b, double ulps, double (*function)(double, double)) {
  Tensor out = broadcast_to(a, broadcast_shapes(a.shape, b.shape));
  const Tensor other = broadcast_to(b, out.shape);
  for (size_t i = 0; i < out.elements.size(); ++i) {
    const Number x = out.elements[i];
    const Number y = other.elements[i];
    Number result{function(x.value, y.value)};
    for (const double near_x : {x.value - x.error, x.value + x.error}) {
      for (const double near_y : {y.value - y.error, y.value + y.error}) {
        result.error = std::fmax(result.error, std::abs(function(near_x, near_y) - result.value));
      }
    }
    out.elements[i] = settle(result, ulps, out.dtype);
  }
  return out;
}

Tensor operator-(const Tensor& x) { return map(x, exact, std::negate()); }
Tensor operator+(const Tensor& a, const Tensor& b) {
  return map(a, b, rounded, [](double x, double y) { return x + y; });
}
Tensor operator-(const Tensor& a, const Tensor& b) { return a + -b; }
Tensor operator*(const Tensor& a, const Tensor& b) {
  return map(a, b, rounded, [](double x, double y) { return x * y; });
}
Tensor operator/(const Tensor& a, const Tensor& b) {
  return map(a, b, quotient_ulps, [](double x, double y) { return x / y; });
}
Tensor operator+(const Tensor& a, double b) { return a + host_number(b, a.dtype); }
Tensor operator*(const Tensor& a, double b) { return a * host_number(b, a.dtype); }
Tensor maximum(const Tensor& a, const Tensor& b) { return map(a, b, exact, larger); }
Tensor minimum(const Tensor& a, const Tensor& b) { return map(a, b, exact, smaller); }

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Shape shape = broadcast_shapes(condition.shape, broadcast_shapes(a.shape, b.shape));
  const Tensor holds = broadcast_to(condition, shape);
  const Tensor otherwise = broadcast_to(b, shape);
  Tensor out = broadcast_to(a, shape);
  for (size_t i = 0; i < out.elements.size(); ++i) {
    if (!is_true(holds.elements[i])) out.elements[i] = otherwise.elements[i];
  }
  return out;
}

Tensor abs(const Tensor& x) { return maximum(x, -x); }
Tensor square(const Tensor& x) { return x * x; }
Tensor rsqrt(const Tensor& x) {
  return map(x, function_ulps, [](double v) { return 1 / std::sqrt(v); });
}
Tensor exp(const Tensor& x) {
  return map(x, function_ulps, [](double v) { return std::exp(v); });
}
Tensor log(const Tensor& x) {
  return map(x, function_ulps, [](double v) { return std::log(v); });
}
Tensor sin(const Tensor& x) {
  return map(x, function_ulps, [](double v) { return std::sin(v); });
}
Tensor cos(const Tensor& x) {
  return map(x, function_ulps, [](double v) { return std::cos(v); });
}
Tensor tanh(const Tensor& x) {
  return map(x, function_ulps, [](double v) { return std::tanh(v); });
}

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x, axes, keepdims, sum_type(x.dtype), sum_of);
}
Tensor prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x, axes, keepdims, sum_type(x.dtype), product_of);
}
Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x, axes, keepdims, x.dtype, best_of<1>);
}
Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x, axes, keepdims, x.dtype, best_of<-1>);
}
Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  return narrow(average(widen(x), axes, keepdims, 0), float_type(x.dtype));
}
Tensor var(const Tensor& x, const Axes& axes, bool keepdims, double correction) {
  const Tensor wide = widen(x);
  const Tensor squares = square(wide - mean(wide, axes, true));
  return narrow(average(squares, axes, keepdims, correction), float_type(x.dtype));
}
Tensor all(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x, axes, keepdims, boolean, [](Lane lane, DType) {
    return Number{std::ranges::all_of(lane, is_true) ? 1.0 : 0.0};
  });
}
Tensor any(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x, axes, keepdims, boolean, [](Lane lane, DType) {
    return Number{std::ranges::any_of(lane, is_true) ? 1.0 : 0.0};
  });
}
Tensor argmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return reduce(x, axis ? Axes(*axis) : Axes(), keepdims, i64, position_of_best<1>);
}
Tensor argmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return reduce(x, axis ? Axes(*axis) : Axes(), keepdims, i64, position_of_best<-1>);
}

Tensor cumulative_sum(const Tensor& x, int axis) {
  const DType dtype = sum_type(x.dtype);
  Tensor out = map_lanes(x, axis, x.length(axis), [&](Numbers lane, int64_t) {
    Total total;
    for (Number& element : lane) {
      total.add(element);
      element = total.result(dtype);
    }
    return lane;
  });
  out.dtype = dtype;
  return out;
}

Tensor dot_rows(const Tensor& a, const Tensor& b, DType out_dtype) {
  const int64_t m = a.length(-2);
  const int64_t n = b.length(-2);
  const int64_t k = a.length(-1);
  const Shape batch = broadcast_shapes(batch_of(a), batch_of(b));
  const Tensor left = broadcast_to(a, with_matrix(batch, m, k));
  const Tensor right = broadcast_to(b, with_matrix(batch, n, k));
  const bool whole =
      std::ranges::all_of(a.elements, is_whole) && std::ranges::all_of(b.elements, is_whole);

  Tensor out{with_matrix(batch, m, n), out_dtype, Numbers(batch.elements() * m * n)};
  constexpr int64_t cached_columns = 16;
  for (int64_t first = 0; first < n; first += cached_columns) {
    for (int64_t row = 0; row < batch.elements() * m; ++row) {
      for (int64_t column = first; column < std::min(first + cached_columns, n); ++column) {
        out.elements[row * n + column] =
            dot(Lane(left.elements).subspan(row * k, k),
                Lane(right.elements).subspan((row / m * n + column) * k, k), whole, out_dtype);
      }
    }
  }
  return out;
}

Tensor matmul(const Tensor& a, const Tensor& b, std::optional<DType> out_dtype) {
  if (a.ndim() == 1)
    return squeeze(matmul(expand_dims(a, 0), b, out_dtype), b.ndim() > 1 ? -2 : -1);
  if (b.ndim() == 1) return squeeze(matmul(a, expand_dims(b, 1), out_dtype), -1);
  return dot_rows(a, matrix_transpose(b), out_dtype.value_or(a.dtype));
}

}  // namespace weft::testing::reference
