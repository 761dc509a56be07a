#include "export/names.h"

namespace weft::exported {
namespace {

constexpr TypeRule one_of(std::initializer_list<DType> dtypes) {
  TypeRule rule;
  for (const DType dtype : dtypes) rule.types |= 1U << static_cast<int>(dtype);
  return rule;
}

constexpr TypeRule common(TypeRule some, TypeRule more = {}) {
  return {some.types | more.types, true};
}

}  // namespace

std::span<const ScalarFunction> scalar_functions() {
  using S = kernels::ScalarOp;
  constexpr TypeRule truth = one_of({boolean});
  constexpr TypeRule word = one_of({u32});
  constexpr TypeRule words = common(one_of({u32, i64}));
  constexpr TypeRule integer = common(one_of({u8, i8, u32, i32, i64}));
  constexpr TypeRule real = common(one_of({f16, bf16, f32, f64}));
  constexpr TypeRule bits = common(integer, truth);
  constexpr TypeRule number = common(integer, real);
  constexpr TypeRule any = common(number, truth);
  constexpr TypeRule unrelated{any.types};
  static const std::vector<ScalarFunction> table{
      {S::cast, "cast", {unrelated}, unrelated},
      {S::demote, "demote", {one_of({f32})}, one_of({f16, bf16})},
      {S::where, "where", {truth, any, any}, any},
      {S::add, "add", {any, any}, any},
      {S::multiply, "multiply", {any, any}, any},
      {S::maximum, "maximum", {any, any}, any},
      {S::minimum, "minimum", {any, any}, any},
      {S::equal, "equal", {any, any}, truth},
      {S::not_equal, "not_equal", {any, any}, truth},
      {S::less, "less", {any, any}, truth},
      {S::less_equal, "less_equal", {any, any}, truth},
      {S::negative, "negative", {number}, number},
      {S::abs, "abs", {number}, number},
      {S::sign, "sign", {number}, number},
      {S::subtract, "subtract", {number, number}, number},
      {S::floor_divide, "floor_divide", {number, number}, number},
      {S::remainder, "remainder", {number, number}, number},
      {S::pow, "pow", {number, number}, number},
      {S::bitwise_invert, "bitwise_invert", {bits}, bits},
      {S::bitwise_and, "bitwise_and", {bits, bits}, bits},
      {S::bitwise_or, "bitwise_or", {bits, bits}, bits},
      {S::bitwise_xor, "bitwise_xor", {bits, bits}, bits},
      {S::shift_left, "shift_left", {integer, integer}, integer},
      {S::shift_right, "shift_right", {integer, integer}, integer},
      {S::divide, "divide", {real, real}, real},
      {S::logaddexp, "logaddexp", {real, real}, real},
      {S::atan2, "atan2", {real, real}, real},
      {S::hypot, "hypot", {real, real}, real},
      {S::copysign, "copysign", {real, real}, real},
      {S::nextafter, "nextafter", {real, real}, real},
      {S::reciprocal, "reciprocal", {real}, real},
      {S::sqrt, "sqrt", {real}, real},
      {S::rsqrt, "rsqrt", {real}, real},
      {S::exp, "exp", {real}, real},
      {S::expm1, "expm1", {real}, real},
      {S::log, "log", {real}, real},
      {S::log1p, "log1p", {real}, real},
      {S::log2, "log2", {real}, real},
      {S::log10, "log10", {real}, real},
      {S::sin, "sin", {real}, real},
      {S::cos, "cos", {real}, real},
      {S::tan, "tan", {real}, real},
      {S::asin, "asin", {real}, real},
      {S::acos, "acos", {real}, real},
      {S::atan, "atan", {real}, real},
      {S::sinh, "sinh", {real}, real},
      {S::cosh, "cosh", {real}, real},
      {S::tanh, "tanh", {real}, real},
      {S::asinh, "asinh", {real}, real},
      {S::acosh, "acosh", {real}, real},
      {S::atanh, "atanh", {real}, real},
      {S::sigmoid, "sigmoid", {real}, real},
      {S::erf, "erf", {real}, real},
      {S::normal_cdf, "normal_cdf", {real}, real},
      {S::floor, "floor", {real}, real},
      {S::ceil, "ceil", {real}, real},
      {S::trunc, "trunc", {real}, real},
      {S::round, "round", {real}, real},
      {S::rough_exp, "rough_exp", {one_of({f32})}, one_of({f32})},
      {S::isnan, "isnan", {real}, truth},
      {S::isinf, "isinf", {real}, truth},
      {S::isfinite, "isfinite", {real}, truth},
      {S::signbit, "signbit", {real}, truth},
      {S::random_bits, "random_bits", {word, word, one_of({i32})}, word},
      {S::random_below, "random_below", {words, words, words}, words},
      {S::join_halves, "join_halves", {one_of({f16}), one_of({f16})}, word},
      {S::nibble, "nibble", {one_of({u8}), one_of({i32})}, one_of({u8})},
      {S::dequantize, "dequantize", {one_of({u8}), word}, one_of({f16, bf16, f32})},
  };
  return table;
}

}  // namespace weft::exported
