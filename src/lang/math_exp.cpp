// Exponentials, logarithms and the functions built on them.

#include <cmath>
#include <numbers>
#include <vector>

#include "lang/bits.h"
#include "lang/math.h"
#include "lang/series.h"

namespace weft::lang {
namespace {

/// `high + low`, for about twice the digits of one float.
struct Wide {
  Value high;
  Value low;
};

Wide widen(Value x) { return {x, constant(x.type, 0)}; }

Wide wide_constant(Type type, double high, double low) {
  const double rounded = type == Type::f64 ? high : static_cast<float>(high);
  return {constant(type, rounded), constant(type, (high - rounded) + low)};
}

Wide wide_ratio(Type type, double numerator, double denominator) {
  const double ratio = numerator / denominator;
  return wide_constant(type, ratio, std::fma(-ratio, denominator, numerator) / denominator);
}

Wide exact_sum(Value a, Value b) {
  const Value sum = a + b;
  const Value from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// Two parts, short enough that their products do not round.
Wide halves(Value x) {
  std::vector<Value> words = to_words(x);
  words[0] = words[0] & (~0U << (digits(x.type) + 1) / 2);
  const Value high = from_words(words, x.type);
  return {high, x - high};
}

/// Dekker's product, which needs no fused fma.
Wide exact_product(Value a, Value b) {
  const Value product = a * b;
  const auto [a_high, a_low] = halves(a);
  const auto [b_high, b_low] = halves(b);
  const Value rest = fma(a_low, b_high, fma(a_high, b_low, fma(a_high, b_high, -product)));
  return {product, fma(a_low, b_low, rest)};
}

Wide plus(const Wide& a, const Wide& b) {
  const Wide sum = exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

Wide times(const Wide& a, const Wide& b) {
  const Wide product = exact_product(a.high, b.high);
  return {product.high, fma(a.high, b.low, fma(a.low, b.high, product.low))};
}

Wide over(Value a, const Wide& b) {
  const Value quotient = a / b.high;
  const Wide back = times(widen(quotient), b);
  return exact_sum(quotient, ((a - back.high) - back.low) / b.high);
}

/// ln 2, with a high part short enough that its product with any exponent is exact.
struct Ln2 {
  double high = 0;
  double low = 0;
};

constexpr Ln2 ln2(Type type) {
  return type == Type::f64 ? Ln2{0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45}
                           : Ln2{0x1.62e4p-1, 0x1.7f7d1cf79abcap-20};
}

/// exp is 0 below minus this, and infinite above it.
constexpr double exp_limit(Type type) { return type == Type::f64 ? 750 : 105; }

Value clamp_magnitude(Value x, double limit) { return min(max(x, -limit), limit); }

/// `x = 2k ln 2 + rest` with |rest| <= ln 2, so that `exp(x) = exp(rest) * 2^k * 2^k`. Two factors
/// reach the subnormals and the largest floats, which one cannot.
struct ExpReduction {
  Whole k;
  Wide rest;

  explicit ExpReduction(Value x) {
    const Value clamped = clamp_magnitude(x, exp_limit(x.type));
    k = round_product(clamped, std::numbers::log2e / 2);
    rest = {fma(k.real, -2 * ln2(x.type).high, clamped), k.real * (-2 * ln2(x.type).low)};
  }

  Value scaled(Value exp_of_rest) const {
    const Value factor = power_of_two(exp_of_rest.type, k.bits);
    return exp_of_rest * factor * factor;
  }
};

/// (exp(r) - 1 - r - ...) / r^first: the Taylor series from its term `first`, for |r| <= ln 2.
Value exp_series(Value r, int first) {
  return series(r, {10 - first, 18 - first}, [&](int n) { return 1 / factorial(n + first); });
}

Value expm1_near_zero(Value r) { return fma(r * r, exp_series(r, 2), r); }

Value exp_times(Value x, double factor) {
  const ExpReduction reduction(x);
  const Value r = reduction.rest.high + reduction.rest.low;
  const Value exp_r = x.type == Type::f32 ? exp2(r * std::numbers::log2e) : expm1_near_zero(r) + 1;
  return select(is_nan(x), x, reduction.scaled(factor == 1 ? exp_r : exp_r * factor));
}

/// Nearly always correctly rounded, so that whole powers such as pow(3, 2) are exact.
Value exp_of_wide(const Wide& x) {
  const Type type = x.high.type;
  const ExpReduction reduction(x.high);
  const Value low = select(abs(x.high) < exp_limit(type), x.low, 0);
  const Wide r = exact_sum(reduction.rest.high, reduction.rest.low + low);

  constexpr int wide_terms = 4;
  Wide sum = widen(exp_series(r.high, wide_terms));
  for (int n = wide_terms - 1; n >= 0; --n) {
    sum = plus(times(sum, r), wide_ratio(type, 1, factorial(n)));
  }
  return reduction.scaled(sum.high + sum.low);
}

/// `|x| = 2^k * (1 + f)` with 1 + f within a factor √2 of 1. Then, for s = f / (2 + f),
/// `log(1 + f) = 2 atanh(s) = 2s + 2s³/3 + 2s⁵/5 + ...`.
struct LogReduction {
  Value f;
  Value k;
  Wide k_ln2;

  explicit LogReduction(Value x) {
    const auto [fraction, exponent] = normalize(x);
    const Value large = fraction > std::numbers::sqrt2;
    k = convert(select(large, exponent + 1, exponent), x.type);
    f = select(large, fraction * 0.5, fraction) - 1;
    k_ln2 = {k * ln2(x.type).high, k * ln2(x.type).low};
  }

  /// `log(1 + f) + small`, for a term too small to be added last.
  Value log_of_fraction(const Arg& small) const {
    const Value s = f / (f + 2);
    const Value z = s * s;
    const Value tail = z * series(z, {4, 10}, [](int n) { return 2.0 / (2 * n + 3); });
    // 2s = f - s f, which keeps the division's error out of the leading term.
    return f + fma(s, tail - f, small);
  }
};

/// `logarithm` where `x` is positive and finite, and the limits or NaN elsewhere.
Value with_log_edges(Value x, Value logarithm) {
  const Value outside = select(x == 0, -infinity(x.type), not_a_number(x.type));
  return select(x > 0, select(is_finite(x), logarithm, x), outside);
}

/// Of |x|, which is finite and not 0. pow multiplies its error by up to `exp_limit`.
Wide wide_log(Value x) {
  const LogReduction reduction(x);
  const Wide s = over(reduction.f, exact_sum(constant(x.type, 2), reduction.f));
  const Wide z = times(s, s);
  const Value tail = z.high * series(z.high, {5, 11}, [](int n) { return 2.0 / (2 * n + 5); });
  const Wide odd_terms = times(times(s, z), plus(wide_ratio(x.type, 2, 3), widen(tail)));
  const Wide sum = plus(reduction.k_ln2, plus({s.high * 2, s.low * 2}, odd_terms));
  return exact_sum(sum.high, sum.low);
}

/// |x|^y, where neither is NaN.
Value pow_of_magnitude(Value x, Value y) {
  // Any larger exponent saturates as well, but its products would overflow.
  const Value exponent = clamp_magnitude(y, std::ldexp(1.0, digits(x.type) + 12));
  const Value power = exp_of_wide(times(wide_log(x), widen(exponent)));
  const Value limit = select((x == 0) ^ (y < 0), 0, infinity(x.type));
  return select((x == 0) | is_infinite(x), limit, power);
}

}  // namespace

Value exp(Value x) { return exp_times(x, 1); }
Value half_exp(Value x) { return exp_times(x, 0.5); }

Value expm1(Value x) {
  const ExpReduction reduction(x);
  const Value near_zero = expm1_near_zero(reduction.rest.high + reduction.rest.low);
  const Value factor = power_of_two(x.type, reduction.k.bits);
  const Value inverse = power_of_two(x.type, 0 - reduction.k.bits);
  const Value result = factor * fma(factor, near_zero, factor - inverse);
  return select(is_nan(x) | (x == 0), x, result);
}

Value log(Value x) {
  const LogReduction reduction(x);
  return with_log_edges(x, reduction.k_ln2.high + reduction.log_of_fraction(reduction.k_ln2.low));
}

Value log2(Value x) {
  const LogReduction reduction(x);
  return with_log_edges(x, fma(reduction.log_of_fraction(0), std::numbers::log2e, reduction.k));
}

Value log10(Value x) {
  // In twice the digits, so that powers of 10 give whole numbers.
  const Wide log10e = wide_constant(x.type, std::numbers::log10e, 0x1.95355baaafad3p-57);
  const Wide result = times(wide_log(x), log10e);
  return with_log_edges(x, result.high + result.low);
}

Value log1p(Value x) {
  const Value sum = x + 1;
  const Value lost = x - (sum - 1);
  const Value correction = select((sum > 0) & (sum < 0x1p53), lost / sum, 0);
  return select(x == 0, x, log(sum) + correction);
}

Value logaddexp(Value a, Value b) {
  // Two equal infinities have no difference.
  const Value gap = select(a == b, 0, abs(a - b));
  return select(is_nan(a) | is_nan(b), not_a_number(a.type), max(a, b) + log1p(exp(-gap)));
}

Value pow(Value x, Value y) {
  const Value whole = floor(y) == y;
  const Value odd = whole & (floor(y * 0.5) != y * 0.5);
  const Value magnitude = pow_of_magnitude(x, y);
  const Value result = select(odd, copy_sign(magnitude, x), magnitude);
  const Value undefined = is_nan(x) | is_nan(y) | ((x < 0) & is_finite(x) & !whole);
  return select((x == 1) | (y == 0), 1, select(undefined, not_a_number(x.type), result));
}

Value sigmoid(Value x) {
  const Value decay = exp(-abs(x));
  return select(x < 0, decay, 1) * inverse_of_one_plus(decay);
}

}  // namespace weft::lang
