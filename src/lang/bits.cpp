#include "lang/bits.h"

#include <cmath>
#include <limits>

namespace weft::lang {
namespace {

constexpr uint32_t sign_mask = 0x80000000;

/// Where the exponent starts in the high word.
constexpr int exponent_shift(Type type) { return (digits(type) - 1) % 32; }

constexpr uint32_t infinity_word(Type type) {
  return static_cast<uint32_t>(2 * exponent_bias(type) + 1) << exponent_shift(type);
}

Value high_word(Value x) { return x.type == Type::f64 ? word(x, 1) : bitcast(x, Type::u32); }

Value with_high_word(Value x, Value high) {
  return x.type == Type::f64 ? join(Type::f64, word(x, 0), high) : bitcast(high, Type::f32);
}

/// One word that compares with those of 0 and infinity as |x| does, a NaN being larger.
Value magnitude_word(Value x) {
  const Value high = high_word(x) & ~sign_mask;
  return x.type == Type::f64 ? high | min(word(x, 0), 1) : high;
}

}  // namespace

std::vector<Value> to_words(Value x) {
  if (bit_width(x.type) == 64) return {word(x, 0), word(x, 1)};
  return {bitcast(x, Type::u32)};
}

Value from_words(std::span<const Value> words, Type type) {
  return bit_width(type) == 64 ? join(type, words[0], words[1]) : bitcast(words[0], type);
}

std::vector<Value> multiply_words(std::span<const Value> a, std::span<const Value> b) {
  const Value zero = constant(Type::u32, 0);
  std::vector<Value> product(a.size() + b.size(), zero);
  for (size_t i = 0; i < a.size(); ++i) {
    Value carry = zero;
    for (size_t j = 0; j < b.size(); ++j) {
      const Value low = a[i] * b[j] + carry;
      const Value sum = low + product[i + j];
      carry =
          mul_high(a[i], b[j]) + convert(low < carry, Type::u32) + convert(sum < low, Type::u32);
      product[i + j] = sum;
    }
    product[i + b.size()] = carry;
  }
  return product;
}

Value infinity(Type type) { return constant(type, std::numeric_limits<double>::infinity()); }
Value not_a_number(Type type) { return constant(type, std::numeric_limits<double>::quiet_NaN()); }

Value is_nan(Value x) { return magnitude_word(x) > infinity_word(x.type); }
Value is_infinite(Value x) { return magnitude_word(x) == infinity_word(x.type); }
Value is_finite(Value x) { return (high_word(x) & ~sign_mask) < infinity_word(x.type); }
Value is_nonzero(Value x) { return magnitude_word(x) != 0; }
Value sign_bit(Value x) { return high_word(x) >= sign_mask; }

Value copy_sign(Value magnitude, Value sign) {
  return with_high_word(magnitude,
                        (high_word(magnitude) & ~sign_mask) | (high_word(sign) & sign_mask));
}

Value power_of_two(Type type, Value k) {
  const Value biased = bitcast(k, Type::u32) + exponent_bias(type);
  return with_high_word(constant(type, 0), biased << exponent_shift(type));
}

Value scale(Value x, Value k) {
  const Value half = k >> 1;
  return x * power_of_two(x.type, half) * power_of_two(x.type, k - half);
}

Normalized normalize(Value x) {
  const int bias = exponent_bias(x.type);
  const int shift = exponent_shift(x.type);
  const int boost = digits(x.type);

  const Value subnormal = (high_word(x) & infinity_word(x.type)) == 0;
  const Value normal = abs(select(subnormal, x * std::ldexp(1.0, boost), x));
  const Value high = high_word(normal);
  const Value exponent = bitcast(high >> shift, Type::i32) - bias;
  return {with_high_word(normal, (high & ((1U << shift) - 1)) | (bias << shift)),
          select(subnormal, exponent - boost, exponent)};
}

Whole round_product(Value x, double factor) {
  // Floats of this size are 1 apart, so the sum rounds and its low bits hold the integer.
  const double shifter = std::ldexp(1.5, digits(x.type) - 1);
  const Value shifted = fma(x, factor, shifter);
  return {shifted - shifter, to_words(shifted)[0]};
}

}  // namespace weft::lang
