#pragma once

// Arithmetic on host tensors, with the tolerances of docs/numbers.md. Operands share one type.

#include <functional>
#include <optional>

#include "diagnostics/testing/tensor.h"
#include "weft/ops.h"

namespace weft::testing::reference {

/// The errors that a device may make, in ulp of the type that it computes in.
inline constexpr double exact = 0;
inline constexpr double rounded = 0.5;
inline constexpr double quotient_ulps = 4;
inline constexpr double function_ulps = 8;

/// f64 for f64, and f32 for every other type.
DType compute_type(DType dtype);
double epsilon(DType dtype);

/// `x` in its compute type, and back again.
Tensor widen(Tensor x);
Tensor narrow(Tensor x, DType dtype);
Tensor astype(Tensor x, DType dtype);

Tensor map(Tensor x, double ulps, const std::function<double(double)>& function);
Tensor map(const Tensor& a, const Tensor& b, double ulps, double (*function)(double, double));

Tensor operator-(const Tensor& x);
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator+(const Tensor& a, double b);
Tensor operator*(const Tensor& a, double b);
Tensor maximum(const Tensor& a, const Tensor& b);
Tensor minimum(const Tensor& a, const Tensor& b);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);
Tensor abs(const Tensor& x);
Tensor square(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);

Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor prod(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor var(const Tensor& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Tensor all(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor any(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor argmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor argmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor cumulative_sum(const Tensor& x, int axis);

/// (batch..., m, k) and (batch..., n, k) give (batch..., m, n).
Tensor dot_rows(const Tensor& a, const Tensor& b, DType out_dtype);
Tensor matmul(const Tensor& a, const Tensor& b, std::optional<DType> out_dtype = {});

}  // namespace weft::testing::reference
