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

}  // namespace weft::lang
