// The error function, and the normal distribution's.

#include <array>
#include <numbers>

#include "lang/bits.h"
#include "lang/math.h"
#include "lang/series.h"

namespace weft::lang {
namespace {

// exp(x²) erfc(x) as polynomials in (x - 2) / (x + 2), interpolated at Chebyshev nodes on [1, 4]
// and [1, 6]. Past those ranges erf rounds to 1.
constexpr std::array scaled_erfc_f32{
    0.25539567631050575,   -0.4271859897684867,  0.2416582015255602,    -0.07896830612793473,
    0.0037323717589395444, 0.006811140131085635, -0.0008379754387023134};

constexpr std::array scaled_erfc_f64{
    0.2553956763105057,      -0.4271858474139585,    0.24165819424248763,
    -0.07897858101571269,    0.0037328924016564484,  0.006997461739200575,
    -0.0008471431229415333,  -0.0009819771114740715, 4.355265359817883e-05,
    0.00017436477257256738,  2.7560352756678313e-05, -2.7640727821912852e-05,
    -1.4166339069117108e-05, 1.859427387429402e-06,  4.146302183268488e-06,
    -2.22812957637235e-07};

// (log2(Φ(-t)) + 1) / t, fitted for the least absolute error in Φ, which is 2.2e-8. Past the range
// of the fit it keeps falling, so Φ goes to 0.
constexpr std::array normal_tail_f32{-1.151106834411621,     -0.4591880440711975,
                                     -0.05257539823651314,   0.007204249035567045,
                                     -0.0002650127571541816, -0.00012477702694013715,
                                     2.470803701726254e-05,  -1.4672963288830942e-06};

Value erfc_from_one(Value x) {
  const bool is_f64 = x.type == Type::f64;
  const Value bounded = min(x, is_f64 ? 6 : 4);
  const Value scaled =
      series((bounded - 2) / (bounded + 2), {scaled_erfc_f32.size(), scaled_erfc_f64.size()},
             [&](int n) { return is_f64 ? scaled_erfc_f64[n] : scaled_erfc_f32[n]; });
  return exp(-(bounded * bounded)) * scaled;
}

Value erf_below_one(Value x) {
  return x * series(x * x, {11, 18}, [](int n) {
           return 2 * std::numbers::inv_sqrtpi * alternating(n) / (factorial(n) * (2 * n + 1));
         });
}

}  // namespace

Value normal_cdf(Value x) {
  if (x.type == Type::f64) return (erf(x * (std::numbers::sqrt2 / 2)) + 1) * 0.5;
  const Value t = abs(x);
  const Value slope = series(t, {normal_tail_f32.size()}, [](int n) { return normal_tail_f32[n]; });
  const Value tail = exp2(fma(slope, t, -1));
  return select(x < 0, tail, 1 - tail);
}

Value erf(Value x) {
  const Value size = abs(x);
  return select(size >= 1, copy_sign(1 - erfc_from_one(size), x), erf_below_one(x));
}

}  // namespace weft::lang
