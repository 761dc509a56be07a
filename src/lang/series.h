#pragma once

#include "lang/trace.h"

namespace weft::lang {

constexpr double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }
constexpr double alternating(int n) { return n % 2 == 0 ? 1 : -1; }

/// How many terms a series needs in each float type.
struct Terms {
  int f32 = 0;
  int f64 = 0;
};

/// The sum of `coefficient(n) * x^n` from n = 0, by Horner's rule.
template <class Coefficient>
Value series(Value x, Terms terms, Coefficient coefficient) {
  const int count = x.type == Type::f64 ? terms.f64 : terms.f32;
  Value sum = constant(x.type, coefficient(count - 1));
  for (int n = count - 2; n >= 0; --n) sum = fma(sum, x, coefficient(n));
  return sum;
}

/// `1 / (1 + x)` for `x` in [0, 1]. In f32 it is Newton's method from a parabola that is 1% off,
/// which a GPU runs several times faster than an exact division.
inline Value inverse_of_one_plus(Value x) {
  const Value sum = x + 1;
  if (x.type == Type::f64) return 1 / sum;
  Value inverse = fma(fma(sum, 32.0 / 99, -144.0 / 99), sum, 210.0 / 99);
  for (int step = 0; step < 2; ++step) inverse = fma(fma(-sum, inverse, 1), inverse, inverse);
  return inverse;
}

}  // namespace weft::lang
