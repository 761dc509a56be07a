#include "kernels/scalar_ops.h"

#include <array>
#include <numbers>

#include "core/integer_range.h"
#include "kernels/threefry.h"
#include "lang/bits.h"
#include "lang/math.h"

namespace weft::kernels {
namespace {

using namespace lang;

struct Call {
  Value a;
  Value b;
  Value c;
  DType input = f32;
  DType output = f32;
};

Value saturate(Value x, DType dtype) {
  const Type type = compute_type(dtype);
  const auto [lowest, highest] = integer_range(dtype);
  const Value capped = select(x >= static_cast<double>(highest) + 1, highest, convert(x, type));
  return select(is_nan(x), 0, select(x <= static_cast<double>(lowest), lowest, capped));
}

/// `x` as an f32 that is truncated, and odd if it is inexact. Rounding that to 16 bits gives what
/// rounding `x` itself would.
Value round_to_odd(Value x, DType dtype) {
  const Value nearest = convert(x, Type::f32);
  const Value back = is_floating(dtype) ? convert(nearest, x.type) : saturate(nearest, dtype);
  // The sign is that of `x`, since `nearest` may have underflowed to -0.
  const Value overshot = select(x < 0, (back < x), (back > x));
  const Value truncated = bitcast(nearest, Type::u32) - convert(overshot, Type::u32);
  return bitcast(truncated | convert(back != x, Type::u32), Type::f32);
}

Value cast(const Call& x) {
  if (is_floating(x.input) && x.output == boolean) return is_nonzero(x.a);
  if (is_floating(x.input) && is_integer(x.output)) return saturate(x.a, x.output);
  // Integers that f32 cannot hold are past the range of f16.
  const bool rounds_twice = (x.output == f16 && x.input == f64) ||
                            (x.output == bf16 && x.input != f32 && itemsize(x.input) >= 4);
  const Value value =
      rounds_twice ? round_to_odd(x.a, x.input) : convert(x.a, compute_type(x.output));
  return is_floating(x.output) ? narrow(value, x.output) : value;
}

bool is_bool(Value x) { return x.type == Type::boolean; }

/// False before true.
Value ordered(Value x) { return is_bool(x) ? convert(x, Type::u32) : x; }

Value unless_nan(const Call& x, Value result) {
  if (!is_float(result.type)) return result;
  return select(is_nan(x.a) | is_nan(x.b), not_a_number(result.type), result);
}

Value negative(Value x) { return is_float(x.type) ? -x : 0 - x; }
Value magnitude(Value x) { return is_float(x.type) ? abs(x) : select(x < 0, 0 - x, x); }

Value sign(Value x) {
  const Value unit = convert(x > 0, x.type) - convert(x < 0, x.type);
  return is_float(x.type) ? select(is_nan(x), x, unit) : unit;
}

/// Floats of one sign are ordered as their bits, so this counts one up or down in the bits of the
/// element type.
Value next_after(const Call& x) {
  const Value from = narrow(x.a, x.input);
  const Value toward = narrow(x.b, x.input);
  const Value start = select(is_nonzero(from), from, copy_sign(from, toward));
  const Value grows = (from < toward) ^ sign_bit(start);
  std::vector<Value> words = pack({&start, 1}, x.input);
  Value carries = constant(Type::boolean, true);
  for (Value& bits : words) {
    const Value stepped = select(grows, bits + 1, bits - 1);
    const Value wraps = select(grows, stepped, bits) == 0;
    bits = select(carries, stepped, bits);
    carries = carries & wraps;
  }
  return unless_nan(x, select(from == toward, toward, unpack(words, x.input)[0]));
}

Value integer_pow(Value base, Value exponent) {
  const Value inverts = exponent < 0;
  const Variable result(constant(base.type, 1));
  const Variable factor(base);
  const Variable rest(select(inverts, exponent & 1, exponent));
  loop_while([&] { return rest.get() != 0; },
             [&] {
               result.set(result.get() * select((rest.get() & 1) != 0, factor.get(), 1));
               factor.set(factor.get() * factor.get());
               rest.set(rest.get() >> 1);
             });
  return select(inverts & (magnitude(base) != 1), 0, result.get());
}

Value shift_fits(Value count) { return (count >= 0) & (count < bit_width(count.type)); }
Value shift_count(Value count) { return convert(count, Type::u32) & (bit_width(count.type) - 1); }

Value shift_left(Value x, Value count) {
  return select(shift_fits(count), x << shift_count(count), 0);
}

Value shift_right(Value x, Value count) {
  return select(shift_fits(count), x >> shift_count(count), 0 - convert(x < 0, x.type));
}

Value random_bits(const Call& x) {
  return threefry<Value>({x.a, x.b}, {convert(x.c, Type::u32), constant(Type::u32, 0)})[0];
}

/// The bound times a random fraction of twice its width, which leaves a bias below 2^-32.
Value random_below(const Call& x) {
  std::vector<Value> fraction = to_words(x.b);
  for (const Value bits : to_words(x.c)) fraction.push_back(bits);
  const std::vector<Value> product = multiply_words(to_words(x.a), fraction);
  return from_words(std::span(product).subspan(fraction.size()), x.a.type);
}

Value dequantize(const Call& x) {
  // Floats from 2^23 up are 1 apart. GPUs do this four times as fast as they convert an integer.
  const Value code = bitcast(x.a | 0x4b000000, Type::f32) - 0x1p23;
  const std::vector<Value> scale_and_offset = unpack({&x.b, 1}, f16);
  return fma(code, scale_and_offset[0], scale_and_offset[1]);
}

struct Row {
  ScalarOp op;
  std::string_view name;
  int cost;
  Value (*trace)(const Call&);
};

using S = ScalarOp;
using X = const Call&;

constexpr auto table = std::to_array<Row>({
    {S::cast, "cast", 1, cast},
    {S::demote, "demote", 1, [](X x) { return x.a; }},
    {S::where, "where", 1, [](X x) { return select(x.a, x.b, x.c); }},

    {S::add, "add", 1, [](X x) { return is_bool(x.a) ? x.a | x.b : x.a + x.b; }},
    {S::multiply, "multiply", 1, [](X x) { return is_bool(x.a) ? x.a & x.b : x.a * x.b; }},
    {S::maximum, "maximum", 3,
     [](X x) { return is_bool(x.a) ? x.a | x.b : unless_nan(x, max(x.a, x.b)); }},
    {S::minimum, "minimum", 3,
     [](X x) { return is_bool(x.a) ? x.a & x.b : unless_nan(x, min(x.a, x.b)); }},
    {S::equal, "equal", 1, [](X x) { return x.a == x.b; }},
    {S::not_equal, "not_equal", 1, [](X x) { return x.a != x.b; }},
    {S::less, "less", 1, [](X x) { return ordered(x.a) < ordered(x.b); }},
    {S::less_equal, "less_equal", 1, [](X x) { return ordered(x.a) <= ordered(x.b); }},

    {S::subtract, "subtract", 1, [](X x) { return x.a - x.b; }},
    {S::negative, "negative", 1, [](X x) { return negative(x.a); }},
    {S::abs, "abs", 1, [](X x) { return magnitude(x.a); }},
    {S::sign, "sign", 5, [](X x) { return sign(x.a); }},
    {S::floor_divide, "floor_divide", 60, [](X x) { return floor_divide(x.a, x.b).quotient; }},
    {S::remainder, "remainder", 60, [](X x) { return floor_divide(x.a, x.b).remainder; }},
    {S::pow, "pow", 350,
     [](X x) { return is_float(x.a.type) ? pow(x.a, x.b) : integer_pow(x.a, x.b); }},

    {S::bitwise_and, "bitwise_and", 1, [](X x) { return x.a & x.b; }},
    {S::bitwise_or, "bitwise_or", 1, [](X x) { return x.a | x.b; }},
    {S::bitwise_xor, "bitwise_xor", 1, [](X x) { return x.a ^ x.b; }},
    {S::bitwise_invert, "bitwise_invert", 1, [](X x) { return ~x.a; }},
    {S::shift_left, "shift_left", 3, [](X x) { return shift_left(x.a, x.b); }},
    {S::shift_right, "shift_right", 3, [](X x) { return shift_right(x.a, x.b); }},

    {S::divide, "divide", 6, [](X x) { return divide(x.a, x.b); }},
    {S::reciprocal, "reciprocal", 6, [](X x) { return divide(constant(x.a.type, 1), x.a); }},
    {S::sqrt, "sqrt", 4, [](X x) { return square_root(x.a); }},
    {S::rsqrt, "rsqrt", 6, [](X x) { return 1 / square_root(x.a); }},
    {S::exp, "exp", 15, [](X x) { return exp(x.a); }},
    {S::rough_exp, "rough_exp", 5, [](X x) { return exp2(x.a * std::numbers::log2e); }},
    {S::expm1, "expm1", 28, [](X x) { return expm1(x.a); }},
    {S::log, "log", 35, [](X x) { return log(x.a); }},
    {S::log1p, "log1p", 45, [](X x) { return log1p(x.a); }},
    {S::log2, "log2", 35, [](X x) { return log2(x.a); }},
    {S::log10, "log10", 150, [](X x) { return log10(x.a); }},
    {S::logaddexp, "logaddexp", 70, [](X x) { return logaddexp(x.a, x.b); }},
    {S::sin, "sin", 40, [](X x) { return sin(x.a); }},
    {S::cos, "cos", 40, [](X x) { return cos(x.a); }},
    {S::tan, "tan", 45, [](X x) { return tan(x.a); }},
    {S::asin, "asin", 80, [](X x) { return asin(x.a); }},
    {S::acos, "acos", 80, [](X x) { return acos(x.a); }},
    {S::atan, "atan", 70, [](X x) { return atan(x.a); }},
    {S::atan2, "atan2", 75, [](X x) { return atan2(x.a, x.b); }},
    {S::hypot, "hypot", 45, [](X x) { return hypot(x.a, x.b); }},
    {S::sinh, "sinh", 30, [](X x) { return sinh(x.a); }},
    {S::cosh, "cosh", 25, [](X x) { return cosh(x.a); }},
    {S::tanh, "tanh", 16, [](X x) { return itemsize(x.input) == 2 ? rough_tanh(x.a) : tanh(x.a); }},
    {S::asinh, "asinh", 65, [](X x) { return asinh(x.a); }},
    {S::acosh, "acosh", 60, [](X x) { return acosh(x.a); }},
    {S::atanh, "atanh", 60, [](X x) { return atanh(x.a); }},
    {S::sigmoid, "sigmoid", 20, [](X x) { return sigmoid(x.a); }},
    {S::erf, "erf", 45, [](X x) { return erf(x.a); }},
    {S::normal_cdf, "normal_cdf", 14, [](X x) { return normal_cdf(x.a); }},
    {S::floor, "floor", 1, [](X x) { return floor(x.a); }},
    {S::ceil, "ceil", 2, [](X x) { return -floor(-x.a); }},
    {S::trunc, "trunc", 3, [](X x) { return copy_sign(floor(abs(x.a)), x.a); }},
    {S::round, "round", 1, [](X x) { return round_even(x.a); }},
    {S::isnan, "isnan", 2, [](X x) { return is_nan(x.a); }},
    {S::isinf, "isinf", 2, [](X x) { return is_infinite(x.a); }},
    {S::isfinite, "isfinite", 2, [](X x) { return is_finite(x.a); }},
    {S::signbit, "signbit", 1, [](X x) { return sign_bit(x.a); }},
    {S::copysign, "copysign", 3, [](X x) { return copy_sign(x.a, x.b); }},
    {S::nextafter, "nextafter", 25, next_after},

    {S::random_bits, "random_bits", 110, random_bits},
    {S::random_below, "random_below", 12, random_below},

    {S::join_halves, "join_halves", 1, [](X x) { return pack(std::array{x.a, x.b}, f16)[0]; }},
    {S::nibble, "nibble", 2, [](X x) { return (x.a >> (bitcast(x.b, Type::u32) * 4)) & 15; }},
    {S::dequantize, "dequantize", 3, dequantize},
});

constexpr bool rows_follow_the_enum() {
  for (size_t i = 0; i < table.size(); ++i) {
    if (static_cast<size_t>(table[i].op) != i) return false;
  }
  return true;
}
static_assert(rows_follow_the_enum());

const Row& row(ScalarOp op) { return table.at(static_cast<size_t>(op)); }

}  // namespace

std::string_view to_string(ScalarOp op) { return row(op).name; }

int cost(ScalarOp op) { return row(op).cost; }

Value apply(ScalarOp op, std::span<const Value> arguments, DType input, DType output) {
  const auto argument = [&](size_t i) { return i < arguments.size() ? arguments[i] : Value{}; };
  const Value result = row(op).trace({argument(0), argument(1), argument(2), input, output});
  return is_integer(output) ? narrow(result, output) : result;
}

}  // namespace weft::kernels
