#pragma once

// Functions of f32 and f64 with C's results at the edges, within the bounds of docs/numbers.md.
// They assume only what every GPU gives: fma may round twice, and division may be 2.5 ulp off.

#include "lang/trace.h"

namespace weft::lang {

Value exp(Value x);
/// exp(x) / 2, also where exp(x) itself overflows.
Value half_exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value log2(Value x);
Value log10(Value x);
Value logaddexp(Value a, Value b);
Value pow(Value x, Value y);
Value sigmoid(Value x);
Value erf(Value x);
/// (1 + erf(x / √2)) / 2, to within the type's epsilon: small results are not accurate in ulp.
Value normal_cdf(Value x);

Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);
Value hypot(Value x, Value y);

Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
/// Of an f32, to 15 bits: for results of a 16-bit type.
Value rough_tanh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);

/// NaN for a negative number, which a GPU's own root leaves undefined.
Value square_root(Value x);

/// `a / b`, also for the divisors past 2^126 that a GPU's own division leaves undefined.
Value divide(Value a, Value b);

struct Division {
  Value quotient;
  Value remainder;
};
/// NumPy's `divmod`, of integers too: the quotient rounds down, and the remainder is exact.
Division floor_divide(Value a, Value b);

}  // namespace weft::lang
