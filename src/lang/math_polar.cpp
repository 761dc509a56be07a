// The length and the angle of a point, and the inverse trigonometric functions.

#include <numbers>

#include "lang/bits.h"
#include "lang/math.h"
#include "lang/series.h"

namespace weft::lang {
namespace {

using std::numbers::pi;

/// Two finite magnitudes over `2^exponent`, which brings the longer into [1, 2) unless it is 0.
/// Their sums, squares and quotient are then far from overflow.
struct Legs {
  Value shorter;
  Value longer;
  Value exponent;

  Legs(Value a, Value b) {
    const Value larger = max(abs(a), abs(b));
    exponent = normalize(larger).exponent;
    shorter = scale(min(abs(a), abs(b)), 0 - exponent);
    longer = scale(larger, 0 - exponent);
  }
};

/// For |r| <= tan(π/8).
Value atan_near_zero(Value r) {
  const Value z = r * r;
  return fma(r * z, series(z, {9, 20}, [](int n) { return -alternating(n) / (2 * n + 3); }), r);
}

/// atan(shorter / longer), from 0 to π/4.
Value smaller_angle(const Legs& legs) {
  const Value a = legs.shorter;
  const Value b = select(legs.longer == 0, 1, legs.longer);
  const Value near_diagonal = a > b * (std::numbers::sqrt2 - 1);
  const Value angle =
      atan_near_zero(select(near_diagonal, a - b, a) / select(near_diagonal, a + b, b));
  return select(near_diagonal, angle + pi / 4, angle);
}

/// √(1 - x²), and NaN past 1.
Value other_leg(Value x) { return square_root((1 - x) * (1 + x)); }

}  // namespace

Value hypot(Value x, Value y) {
  const Legs legs(x, y);
  const Value length =
      scale(sqrt(fma(legs.longer, legs.longer, legs.shorter * legs.shorter)), legs.exponent);
  return select(is_infinite(x) | is_infinite(y), infinity(x.type),
                select(is_nan(x) | is_nan(y), not_a_number(x.type), length));
}

Value atan2(Value y, Value x) {
  const Value unbounded = is_infinite(x) | is_infinite(y);
  const auto finite = [&](Value v) {
    return select(unbounded, convert(is_infinite(v), v.type), abs(v));
  };
  const Value run = finite(x);
  const Value rise = finite(y);
  const Value octant = smaller_angle(Legs(run, rise));
  const Value quadrant = select(rise > run, pi / 2 - octant, octant);
  const Value angle = copy_sign(select(sign_bit(x), pi - quadrant, quadrant), y);
  return select(is_nan(x) | is_nan(y), not_a_number(x.type), angle);
}

Value atan(Value x) { return atan2(x, constant(x.type, 1)); }
Value asin(Value x) { return atan2(x, other_leg(x)); }
Value acos(Value x) { return atan2(other_leg(x), x); }

}  // namespace weft::lang
