#pragma once

// Arithmetic in kernels. Types promote, and edge cases come out, as they do for arrays.

#include "weft/kernel/expr.h"

namespace weft::kernel {

inline Expr operator+(const Arg& a, const Arg& b) { return detail::call("add", {a, b}); }
inline Expr operator-(const Arg& a, const Arg& b) { return detail::call("subtract", {a, b}); }
inline Expr operator*(const Arg& a, const Arg& b) { return detail::call("multiply", {a, b}); }
/// As in C++, integers truncate; by zero they give 0. `divide` and `floor_divide` are NumPy's.
inline Expr operator/(const Arg& a, const Arg& b) { return detail::call("quotient", {a, b}); }
/// Of integers, with the sign of `a`. `remainder` is NumPy's.
inline Expr operator%(const Arg& a, const Arg& b) {
  return detail::call("truncated_remainder", {a, b});
}
inline Expr operator&(const Arg& a, const Arg& b) { return detail::call("bitwise_and", {a, b}); }
inline Expr operator|(const Arg& a, const Arg& b) { return detail::call("bitwise_or", {a, b}); }
inline Expr operator^(const Arg& a, const Arg& b) { return detail::call("bitwise_xor", {a, b}); }
inline Expr operator<<(const Arg& a, const Arg& b) {
  return detail::call("bitwise_left_shift", {a, b});
}
inline Expr operator>>(const Arg& a, const Arg& b) {
  return detail::call("bitwise_right_shift", {a, b});
}
inline Expr operator==(const Arg& a, const Arg& b) { return detail::call("equal", {a, b}); }
inline Expr operator!=(const Arg& a, const Arg& b) { return detail::call("not_equal", {a, b}); }
inline Expr operator<(const Arg& a, const Arg& b) { return detail::call("less", {a, b}); }
inline Expr operator<=(const Arg& a, const Arg& b) { return detail::call("less_equal", {a, b}); }
inline Expr operator>(const Arg& a, const Arg& b) { return detail::call("greater", {a, b}); }
inline Expr operator>=(const Arg& a, const Arg& b) { return detail::call("greater_equal", {a, b}); }
/// Both sides of these two are always computed.
inline Expr operator&&(const Arg& a, const Arg& b) { return detail::call("logical_and", {a, b}); }
inline Expr operator||(const Arg& a, const Arg& b) { return detail::call("logical_or", {a, b}); }
inline Expr operator-(const Arg& x) { return detail::call("negative", {x}); }
inline Expr operator~(const Arg& x) { return detail::call("bitwise_invert", {x}); }
inline Expr operator!(const Arg& x) { return detail::call("logical_not", {x}); }

inline Expr abs(const Arg& x) { return detail::call("abs", {x}); }
inline Expr sign(const Arg& x) { return detail::call("sign", {x}); }
inline Expr square(const Arg& x) { return detail::call("square", {x}); }
inline Expr reciprocal(const Arg& x) { return detail::call("reciprocal", {x}); }
inline Expr sqrt(const Arg& x) { return detail::call("sqrt", {x}); }
inline Expr rsqrt(const Arg& x) { return detail::call("rsqrt", {x}); }
inline Expr exp(const Arg& x) { return detail::call("exp", {x}); }
inline Expr exp2(const Arg& x) { return detail::call("exp2", {x}); }
inline Expr expm1(const Arg& x) { return detail::call("expm1", {x}); }
inline Expr log(const Arg& x) { return detail::call("log", {x}); }
inline Expr log1p(const Arg& x) { return detail::call("log1p", {x}); }
inline Expr log2(const Arg& x) { return detail::call("log2", {x}); }
inline Expr log10(const Arg& x) { return detail::call("log10", {x}); }
inline Expr sin(const Arg& x) { return detail::call("sin", {x}); }
inline Expr cos(const Arg& x) { return detail::call("cos", {x}); }
inline Expr tan(const Arg& x) { return detail::call("tan", {x}); }
inline Expr asin(const Arg& x) { return detail::call("asin", {x}); }
inline Expr acos(const Arg& x) { return detail::call("acos", {x}); }
inline Expr atan(const Arg& x) { return detail::call("atan", {x}); }
inline Expr sinh(const Arg& x) { return detail::call("sinh", {x}); }
inline Expr cosh(const Arg& x) { return detail::call("cosh", {x}); }
inline Expr tanh(const Arg& x) { return detail::call("tanh", {x}); }
inline Expr asinh(const Arg& x) { return detail::call("asinh", {x}); }
inline Expr acosh(const Arg& x) { return detail::call("acosh", {x}); }
inline Expr atanh(const Arg& x) { return detail::call("atanh", {x}); }
inline Expr sigmoid(const Arg& x) { return detail::call("sigmoid", {x}); }
inline Expr erf(const Arg& x) { return detail::call("erf", {x}); }
inline Expr floor(const Arg& x) { return detail::call("floor", {x}); }
inline Expr ceil(const Arg& x) { return detail::call("ceil", {x}); }
inline Expr trunc(const Arg& x) { return detail::call("trunc", {x}); }
inline Expr round(const Arg& x) { return detail::call("round", {x}); }
inline Expr isnan(const Arg& x) { return detail::call("isnan", {x}); }
inline Expr isinf(const Arg& x) { return detail::call("isinf", {x}); }
inline Expr isfinite(const Arg& x) { return detail::call("isfinite", {x}); }
inline Expr signbit(const Arg& x) { return detail::call("signbit", {x}); }

inline Expr divide(const Arg& a, const Arg& b) { return detail::call("divide", {a, b}); }
inline Expr floor_divide(const Arg& a, const Arg& b) {
  return detail::call("floor_divide", {a, b});
}
inline Expr remainder(const Arg& a, const Arg& b) { return detail::call("remainder", {a, b}); }
inline Expr pow(const Arg& a, const Arg& b) { return detail::call("pow", {a, b}); }
inline Expr atan2(const Arg& a, const Arg& b) { return detail::call("atan2", {a, b}); }
inline Expr hypot(const Arg& a, const Arg& b) { return detail::call("hypot", {a, b}); }
inline Expr logaddexp(const Arg& a, const Arg& b) { return detail::call("logaddexp", {a, b}); }
inline Expr copysign(const Arg& a, const Arg& b) { return detail::call("copysign", {a, b}); }
inline Expr nextafter(const Arg& a, const Arg& b) { return detail::call("nextafter", {a, b}); }
inline Expr minimum(const Arg& a, const Arg& b) { return detail::call("minimum", {a, b}); }
inline Expr maximum(const Arg& a, const Arg& b) { return detail::call("maximum", {a, b}); }
inline Expr min(const Arg& a, const Arg& b) { return detail::call("minimum", {a, b}); }
inline Expr max(const Arg& a, const Arg& b) { return detail::call("maximum", {a, b}); }

/// `a * b + c`, in one instruction where the device has it. Nothing else is contracted.
inline Expr fma(const Arg& a, const Arg& b, const Arg& c) { return detail::call("fma", {a, b, c}); }
/// Both `a` and `b` are always computed.
inline Expr where(const Arg& condition, const Arg& a, const Arg& b) {
  return detail::call("where", {condition, a, b});
}
inline Expr clip(const Arg& x, const Arg& low, const Arg& high) {
  return detail::call("clip", {x, low, high});
}

/// A Var, an element of a buffer, or an Expr in the block that made it.
template <class T>
concept Target =
    std::is_same_v<std::remove_cvref_t<T>, Var> || std::is_base_of_v<Expr, std::remove_cvref_t<T>>;

template <Target T>
void operator+=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) + x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator-=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) - x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator*=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) * x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator/=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) / x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator%=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) % x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator&=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) & x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator|=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) | x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator^=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) ^ x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator<<=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) << x;
  std::forward<T>(target) = result;
}
template <Target T>
void operator>>=(T&& target, const Arg& x) {
  const Expr result = Arg(target, x.place()) >> x;
  std::forward<T>(target) = result;
}

}  // namespace weft::kernel
