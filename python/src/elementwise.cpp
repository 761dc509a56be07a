#include "weft/ops/elementwise.h"

#include <array>

#include "binding.h"

namespace weft::python {
namespace {

template <class... Arguments>
struct Function {
  const char* name;
  Array (*call)(const Arguments&...);
  const char* doc;
};

constexpr auto unaries = std::to_array<Function<Array>>({
    {"abs", abs, "The absolute value of each element."},
    {"acos", acos, "The inverse cosine, from 0 to pi; NaN outside [-1, 1]."},
    {"acosh", acosh, "The inverse hyperbolic cosine; NaN below 1."},
    {"asin", asin, "The inverse sine, from -pi/2 to pi/2; NaN outside [-1, 1]."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"atan", atan, "The inverse tangent, from -pi/2 to pi/2."},
    {"atanh", atanh, "The inverse hyperbolic tangent; NaN outside [-1, 1]."},
    {"bitwise_invert", bitwise_invert, "`~x`, of integers or bool."},
    {"ceil", ceil, "Rounds up to a whole number."},
    {"conj", conj, "The complex conjugate, which for a real array is its own values."},
    {"cos", cos, "The cosine of an angle in radians."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"erf", erf, "The error function."},
    {"exp", exp, "e to the power of each element."},
    {"expm1", expm1, "`exp(x) - 1`, accurate near 0."},
    {"floor", floor, "Rounds down to a whole number."},
    {"imag", imag, "The imaginary part, which for a real array is zeros."},
    {"isfinite", isfinite, "Whether each element is neither infinite nor NaN."},
    {"isinf", isinf, "Whether each element is infinite."},
    {"isnan", isnan, "Whether each element is NaN."},
    {"log", log, "The natural logarithm."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "`log(1 + x)`, accurate near 0."},
    {"log2", log2, "The logarithm to base 2."},
    {"logical_not", logical_not, "Whether each element is false or zero."},
    {"negative", negative, "`-x`."},
    {"positive", positive, "`+x`."},
    {"real", real, "The real part, which for a real array is its own values."},
    {"reciprocal", reciprocal, "`1 / x`."},
    {"round", round, "Rounds to the nearest whole number, and ties to the even one."},
    {"rsqrt", rsqrt, "`1 / sqrt(x)`."},
    {"sign", sign, "-1, 0 or 1, and NaN for NaN."},
    {"signbit", signbit, "Whether the sign bit is set, as it is for -0."},
    {"sin", sin, "The sine of an angle in radians."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"sqrt", sqrt, "The square root; NaN below 0."},
    {"square", square, "`x * x`."},
    {"tan", tan, "The tangent of an angle in radians."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"trunc", trunc, "Rounds toward zero to a whole number."},
});

constexpr auto binaries = std::to_array<Function<Operand, Operand>>({
    {"add", add, "`x1 + x2`."},
    {"atan2", atan2, "The angle, from -pi to pi, of the point at height `x1` above `x2`."},
    {"bitwise_and", bitwise_and, "`x1 & x2`, of integers or bool."},
    {"bitwise_left_shift", bitwise_left_shift, "`x1 << x2`."},
    {"bitwise_or", bitwise_or, "`x1 | x2`, of integers or bool."},
    {"bitwise_right_shift", bitwise_right_shift, "`x1 >> x2`, which keeps the sign."},
    {"bitwise_xor", bitwise_xor, "`x1 ^ x2`, of integers or bool."},
    {"copysign", copysign, "The magnitude of `x1` with the sign of `x2`."},
    {"divide", divide, "`x1 / x2`. Integers give float32."},
    {"equal", equal, "`x1 == x2`."},
    {"floor_divide", floor_divide, "`x1 // x2`. An integer divided by 0 gives 0."},
    {"greater", greater, "`x1 > x2`."},
    {"greater_equal", greater_equal, "`x1 >= x2`."},
    {"hypot", hypot, "`sqrt(x1**2 + x2**2)`, without overflow on the way."},
    {"less", less, "`x1 < x2`."},
    {"less_equal", less_equal, "`x1 <= x2`."},
    {"logaddexp", logaddexp, "`log(exp(x1) + exp(x2))`, without overflow on the way."},
    {"logical_and", logical_and, "Whether both are true or not zero."},
    {"logical_or", logical_or, "Whether either is true or not zero."},
    {"logical_xor", logical_xor, "Whether exactly one is true or not zero."},
    {"maximum", maximum, "The larger of each pair; NaN if either is."},
    {"minimum", minimum, "The smaller of each pair; NaN if either is."},
    {"multiply", multiply, "`x1 * x2`."},
    {"nextafter", nextafter, "The next float after `x1` in the direction of `x2`."},
    {"not_equal", not_equal, "`x1 != x2`."},
    {"pow", pow, "`x1 ** x2`."},
    {"remainder", remainder, "`x1 % x2`, which has the sign of `x2`."},
    {"subtract", subtract, "`x1 - x2`."},
});

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const auto& [name, call, doc] : unaries) module.def(name, call, "x"_a, doc);
  for (const auto& [name, call, doc] : binaries) module.def(name, call, "x1"_a, "x2"_a, doc);
  module.def("where", where, "condition"_a, "x1"_a, "x2"_a,
             "`x1` where `condition` holds, and `x2` elsewhere.");
  module.def("clip", clip, "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
             "`x` limited to [min, max]. A bound of None sets no limit, and NaN gives NaN.");
}

}  // namespace weft::python
