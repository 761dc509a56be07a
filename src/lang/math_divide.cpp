// Division, remainders and roots.

#include "lang/bits.h"
#include "lang/math.h"

namespace weft::lang {
namespace {

Division floor_divide_integers(Value a, Value b) {
  if (a.type == Type::u32) return {select(b == 0, 0, a / b), select(b == 0, 0, a % b)};

  // Dividing by 0 or -1 is multiplying by it, and leaves no rest.
  const Value is_product = (b == 0) | (b == -1);
  const Value divisor = select(is_product, 1, b);
  const Value dividend = select(is_product, a * b, a);
  const Value truncated = dividend / divisor;
  // Some drivers get the remainder of negative numbers wrong, so it comes from the quotient.
  const Value rest = dividend - truncated * divisor;
  const Value rounded_up = ((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0));
  return {truncated - convert(rounded_up, a.type), select(rounded_up, rest + divisor, rest)};
}

/// Long division of finite magnitudes with a >= b > 0, one exact step for each bit of the quotient.
/// If it `rounds_up`, the remainder is what `a` falls short by.
Division long_division(Value a, Value b, Value rounds_up) {
  const Normalized dividend = normalize(a);
  const Normalized divisor = normalize(b);
  const Variable quotient(constant(a.type, 0));
  const Variable rest(dividend.fraction * 0.5);
  loop(0, bitcast(dividend.exponent - divisor.exponent + 1, Type::u32), 1, [&](Value) {
    const Value doubled = rest.get() * 2;
    const Value fits = doubled >= divisor.fraction;
    quotient.set(fma(quotient.get(), 2, convert(fits, a.type)));
    rest.set(select(fits, doubled - divisor.fraction, doubled));
  });
  // Before the rest is scaled: it may then be subnormal, which a GPU can take for 0.
  const Value steps = rounds_up & (rest.get() != 0);
  return {quotient.get() + convert(steps, a.type),
          scale(select(steps, divisor.fraction - rest.get(), rest.get()), divisor.exponent)};
}

Division floor_divide_floats(Value a, Value b) {
  const Type type = a.type;
  const Value defined = is_finite(a) & !is_nan(b) & (b != 0);
  const Value divides = defined & (abs(a) >= abs(b));
  const Value negative = sign_bit(a) ^ sign_bit(b);
  const Division division = long_division(select(divides, a, 1), select(divides, b, 1), negative);
  const Value steps = negative & (a != 0);
  const Value whole = select(divides, division.quotient, convert(steps, type));
  const Value rest = select(divides, division.remainder, select(steps, abs(b) - abs(a), abs(a)));

  const Value quotient = select(negative, -whole, whole);
  const Value remainder = copy_sign(rest, b);
  return {select(defined, quotient,
                 select(b == 0, a * copy_sign(infinity(type), b), not_a_number(type))),
          select(defined, remainder, not_a_number(type))};
}

}  // namespace

Value square_root(Value x) { return select(x < 0, not_a_number(x.type), sqrt(x)); }

Value divide(Value a, Value b) {
  // GPUs multiply by the reciprocal, which would be subnormal.
  const Value huge = abs(b) > (a.type == Type::f64 ? 0x1p1022 : 0x1p126);
  const Value shrink = select(huge, constant(a.type, 0.25), 1);
  // Lavapipe folds a known 0 over anything to 0, and anything over a known 0 to garbage. So the
  // dividend takes the divisor's sign, and is multiplied by infinity in place of a division by 0.
  const Value by_zero = b == 0;
  const Value factor = copy_sign(select(by_zero, infinity(a.type), shrink), b);
  return (a * factor) / select(by_zero, 1, abs(b) * shrink);
}

Division floor_divide(Value a, Value b) {
  return is_float(a.type) ? floor_divide_floats(a, b) : floor_divide_integers(a, b);
}

}  // namespace weft::lang
