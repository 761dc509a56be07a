#pragma once

// The bits of numbers in the kernel language. Shader compilers may assume that there is no NaN or
// infinity, so those are told by their bits. Nothing here needs i64, not even for f64.

#include <span>
#include <vector>

#include "lang/trace.h"

namespace weft::lang {

constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr int bit_width(Type type) { return type == Type::i64 || type == Type::f64 ? 64 : 32; }

/// The significant bits of a float type, the implicit one included.
constexpr int digits(Type type) { return type == Type::f64 ? 53 : 24; }
constexpr int exponent_bias(Type type) { return type == Type::f64 ? 1023 : 127; }

/// The u32 words of a number, low first.
std::vector<Value> to_words(Value x);
Value from_words(std::span<const Value> words, Type type);
/// The whole product of two unsigned integers of many words, low first.
std::vector<Value> multiply_words(std::span<const Value> a, std::span<const Value> b);

Value infinity(Type type);
Value not_a_number(Type type);

Value is_nan(Value x);
Value is_infinite(Value x);
Value is_finite(Value x);
/// True for subnormals too, even where arithmetic flushes them.
Value is_nonzero(Value x);
Value sign_bit(Value x);
Value copy_sign(Value magnitude, Value sign);

/// 2^k, for the exponent of a normal number. Only the low 9 (f32) or 12 (f64) bits of `k` count.
Value power_of_two(Type type, Value k);
/// x * 2^k for an i32 `k`, which may be the exponent of a subnormal.
Value scale(Value x, Value k);

/// `fraction * 2^exponent`, with the fraction in [1, 2) and the exponent an i32.
struct Normalized {
  Value fraction;
  Value exponent;
};
/// Of |x|, which is finite and not 0.
Normalized normalize(Value x);

/// A whole number as a float, and as a u32 whose low 22 bits are its two's complement.
struct Whole {
  Value real;
  Value bits;
};
/// The whole number nearest to `x * factor`, below 2^22 in f32 and 2^51 in f64.
Whole round_product(Value x, double factor);

}  // namespace weft::lang
