// Sine, cosine and tangent.

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "lang/bits.h"
#include "lang/math.h"
#include "lang/series.h"

namespace weft::lang {
namespace {

// Binary fractions, high word first.
constexpr std::array<uint32_t, 6> quarter_pi{0xc90fdaa2, 0x2168c234, 0xc4c6628b,
                                             0x80dc1cd1, 0x29024e08, 0x8a67cc74};
constexpr std::array<uint32_t, 37> two_over_pi{
    0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab, 0xdebbc561,
    0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e, 0xe88235f5, 0x2ebb4484,
    0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f,
    0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b,
    0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046};

/// The angle `quadrant * π/2 + rest`, with |rest| <= π/4. Only the quadrant's low two bits count.
struct Angle {
  Value quadrant;
  Value rest;
};

/// The part of π/2 that `count` of its bits make, from bit `first`.
double half_pi_part(int first, int count) {
  double part = 0;
  for (int bit = first; bit < first + count; ++bit) {
    part += std::ldexp((quarter_pi[bit / 32] >> (31 - bit % 32)) & 1, -bit);
  }
  return part;
}

/// The length of the parts of π/2. The rest of a float's digits are left for the quadrant.
constexpr int part_bits(Type type) { return type == Type::f64 ? 27 : 11; }

/// Cody and Waite's reduction: π/2 in parts so short that their multiples are exact.
Angle reduce_small(Value x) {
  constexpr int short_parts = 4;
  const int length = part_bits(x.type);
  const Whole quadrant = round_product(x, 2 / std::numbers::pi);
  Value rest = x;
  for (int part = 0; part <= short_parts; ++part) {
    const int count = part < short_parts ? length : digits(x.type);
    rest = fma(quadrant.real, -half_pi_part(part * length, count), rest);
  }
  return {quadrant.bits, rest};
}

/// `count` words of 2/π, low first, that start `first` bits into it, after a leading word of zeros.
/// Kernels have no constant arrays, so this is a barrel shifter.
std::vector<Value> two_over_pi_window(Value first, uint32_t largest_first, size_t count) {
  std::vector<Value> words{constant(Type::u32, 0)};
  for (const uint32_t bits : two_over_pi) words.push_back(constant(Type::u32, bits));
  for (uint32_t step = std::bit_floor(largest_first / 32); step > 0; step /= 2) {
    const Value skip = (first & (step * 32)) != 0;
    for (size_t i = 0; i < count + step; ++i) words[i] = select(skip, words[i + step], words[i]);
  }
  const Value shift = first & 31;
  std::vector<Value> window;
  for (size_t i = count; i-- > 0;) {
    window.push_back((words[i] << shift) | (words[i + 1] >> 1 >> (31 - shift)));
  }
  return window;
}

/// Payne and Hanek's reduction: the fraction of a turn, x / 2π, in fixed point. Bits of 2/π that
/// would add whole turns are skipped.
Angle reduce_large(Value x) {
  const Type type = x.type;
  const int point = digits(type) - 1;
  std::vector<Value> significand = to_words(x);
  const uint32_t implicit_one = 1U << (point % 32);
  significand.back() = (significand.back() & (implicit_one - 1)) | implicit_one;

  // Enough for the significand, the closest approach to a multiple of π/2, and the result.
  const size_t count = 3 * significand.size();
  const int skipped = 32 - 2 - point;
  const Value first = bitcast(normalize(x).exponent + skipped, Type::u32);
  std::vector<Value> turn =
      multiply_words(significand, two_over_pi_window(first, exponent_bias(type) + skipped, count));
  turn.resize(count);

  const Value quadrant = (turn.back() + (1U << 29)) >> 30;
  turn.back() = turn.back() - (quadrant << 30);
  const Value negative = turn.back() >= (1U << 31);
  Value size = constant(type, 0);
  for (const Value bits : turn) {
    size = fma(size, 0x1p-32, convert(select(negative, ~bits, bits), type));
  }
  return {quadrant, select(negative, -size, size) * (2 * std::numbers::pi * 0x1p-32)};
}

/// Of an `x` that is not negative.
Angle reduce(Value x) {
  const Angle small = reduce_small(x);
  const Variable quadrant(small.quadrant);
  const Variable rest(small.rest);
  when(x >= std::ldexp(1.0, digits(x.type) - part_bits(x.type)), [&] {
    const Angle large = reduce_large(x);
    quadrant.set(large.quadrant);
    rest.set(large.rest);
  });
  return {quadrant.get(), rest.get()};
}

Value sine_near_zero(Value r) {
  const Value z = r * r;
  const Value tail =
      series(z, {4, 8}, [](int n) { return -alternating(n) / factorial(2 * n + 3); });
  return fma(r * z, tail, r);
}

Value cosine_near_zero(Value r) {
  return series(r * r, {6, 9}, [](int n) { return alternating(n) / factorial(2 * n); });
}

/// sin(|x| + quarter_turns * π/2)
Value shifted_sine(Value x, int quarter_turns) {
  const auto [quadrant, r] = reduce(abs(x));
  const Value shifted = quadrant + quarter_turns;
  const Value size = select((shifted & 1) == 0, sine_near_zero(r), cosine_near_zero(r));
  return select(is_finite(x), select((shifted & 2) == 0, size, -size), not_a_number(x.type));
}

}  // namespace

Value sin(Value x) {
  const Value sine = shifted_sine(x, 0);
  return select(sign_bit(x), -sine, sine);
}

Value cos(Value x) { return shifted_sine(x, 1); }

Value tan(Value x) {
  const auto [quadrant, r] = reduce(abs(x));
  const Value sine = sine_near_zero(r);
  const Value cosine = cosine_near_zero(r);
  const Value even = (quadrant & 1) == 0;
  const Value tangent = select(even, sine, -cosine) / select(even, cosine, sine);
  return select(is_finite(x), select(sign_bit(x), -tangent, tangent), not_a_number(x.type));
}

}  // namespace weft::lang
