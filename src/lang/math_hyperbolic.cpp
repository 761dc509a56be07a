// The hyperbolic functions and their inverses.

#include <array>
#include <numbers>

#include "lang/bits.h"
#include "lang/math.h"
#include "lang/series.h"

namespace weft::lang {
namespace {

/// Past this, adding 1 changes no float; and its square is still an f32.
constexpr double huge = 0x1p60;

/// exp(-x) / 2, from exp(x) / 2.
Value half_decay(Value half_growth) { return 0.25 / min(half_growth, huge); }

/// log(1 + excess), where 1 + excess tends to 2x, but may overflow when `x` is huge.
Value log_near_twice(Value x, Value excess) {
  const Value result = log1p(select(x > huge, x, excess));
  return select(x > huge, result + std::numbers::ln2, result);
}

/// For f32, in few enough instructions that a GPU stays bound by its memory.
Value short_tanh(Value x) {
  // (tanh(x) - x) / x³ in x², fitted on [0, 0.6] for the least relative error in tanh.
  constexpr std::array near_zero{-0.33332598209381104, 0.13313114643096924, -0.0522117093205452,
                                 0.015612469054758549};
  const Value size = abs(x);
  const Value square = x * x;
  const Value rest = series(square, {near_zero.size()}, [&](int n) { return near_zero[n]; });
  const Value decay = exp2(size * (-2 * std::numbers::log2e));
  const Value far = fma(decay * inverse_of_one_plus(decay), -2, 1);
  return copy_sign(select(size >= 0.6, far, fma(rest * square, size, size)), x);
}

}  // namespace

Value sinh(Value x) {
  const Value growth = half_exp(abs(x));
  const Value near_zero =
      x * series(x * x, {6, 10}, [](int n) { return 1 / factorial(2 * n + 1); });
  return select(abs(x) >= 1, copy_sign(growth - half_decay(growth), x), near_zero);
}

Value cosh(Value x) {
  const Value growth = half_exp(abs(x));
  return growth + half_decay(growth);
}

Value tanh(Value x) {
  if (x.type == Type::f32) return short_tanh(x);
  const Value t = expm1(abs(x) * -2);
  return copy_sign(t / (t + 2), x);
}

Value rough_tanh(Value x) {
  const Value decay = exp2(abs(x) * (-2 * std::numbers::log2e));
  return select(abs(x) >= 0x1p-7, copy_sign(fma(inverse_of_one_plus(decay), 2, -1), x), x);
}

Value asinh(Value x) {
  const Value size = abs(x);
  const Value square = size * size;
  const Value result = log_near_twice(size, size + square / (1 + sqrt(square + 1)));
  return select(is_finite(x), copy_sign(result, x), x);
}

Value acosh(Value x) {
  const Value above = x - 1;
  const Value result = log_near_twice(x, above + sqrt(above * (x + 1)));
  return select(is_nan(x) | (x < 1), not_a_number(x.type), result);
}

Value atanh(Value x) {
  const Value size = abs(x);
  const Value result = select(size == 1, infinity(x.type), log1p(2 * size / (1 - size)) * 0.5);
  return select(is_nan(x) | (size > 1), not_a_number(x.type), copy_sign(result, x));
}

}  // namespace weft::lang
