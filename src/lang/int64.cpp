#include "lang/int64.h"

#include <algorithm>

#include "lang/bits.h"
#include "lang/recorder.h"

namespace weft::lang {
namespace {

/// The words of an i64. A value of any other type is `low` alone.
struct Pair {
  Value low;
  Value high;
};

Value as_signed(Value word) { return bitcast(word, Type::i32); }
Value as_unsigned(Value word) { return bitcast(word, Type::u32); }
Value sign_word(Value word) { return as_unsigned(as_signed(word) >> 31); }
Pair zero_extend(Value word) { return {word, constant(Type::u32, 0)}; }
Pair split(Value wide) { return {word(wide, 0), word(wide, 1)}; }

Pair choose(Value condition, Pair a, Pair b) {
  return {select(condition, a.low, b.low), select(condition, a.high, b.high)};
}

Value equal(Pair a, Pair b) { return (a.low == b.low) & (a.high == b.high); }
Value below(Pair a, Pair b) { return select(a.high == b.high, a.low < b.low, a.high < b.high); }
Value less(Pair a, Pair b) { return below({a.low, as_signed(a.high)}, {b.low, as_signed(b.high)}); }
Value is_negative(Pair a) { return as_signed(a.high) < 0; }

Pair add(Pair a, Pair b) {
  const Value low = a.low + b.low;
  return {low, a.high + b.high + convert(low < a.low, Type::u32)};
}

Pair subtract(Pair a, Pair b) {
  return {a.low - b.low, a.high - b.high - convert(a.low < b.low, Type::u32)};
}

Pair negate(Pair a) { return subtract(zero_extend(constant(Type::u32, 0)), a); }
Pair negate_if(Value condition, Pair a) { return choose(condition, negate(a), a); }
/// Unsigned, so that the lowest i64 has one too.
Pair magnitude(Pair a) { return negate_if(is_negative(a), a); }

Pair multiply(Pair a, Pair b) {
  return {a.low * b.low, mul_high(a.low, b.low) + a.low * b.high + a.high * b.low};
}

// The bits that cross between the words move in two steps, because a shift by 32 is undefined.

Pair shift_left(Pair a, Value count) {
  const Value n = count & 31;
  const Value low = a.low << n;
  const Value high = (a.high << n) | (a.low >> 1 >> (31 - n));
  return choose(count < 32, {low, high}, {constant(Type::u32, 0), low});
}

Pair shift_right(Pair a, Value count) {
  const Value n = count & 31;
  const Value low = (a.low >> n) | (a.high << 1 << (31 - n));
  const Value high = as_unsigned(as_signed(a.high) >> n);
  return choose(count < 32, {low, high}, {high, sign_word(a.high)});
}

class PairVariable {
 public:
  explicit PairVariable(Pair initial) : low_(initial.low), high_(initial.high) {}
  Pair get() const { return {low_.get(), high_.get()}; }
  void set(Pair value) const {
    low_.set(value.low);
    high_.set(value.high);
  }

 private:
  Variable low_;
  Variable high_;
};

/// Of magnitudes. Long division, in which the dividend leaves a register at the top as the
/// quotient enters at the bottom, unless both fit one word.
Pair divide_unsigned(Pair a, Pair b) {
  const Value one = constant(Type::u32, 1);
  const Value small = (a.high | b.high) == 0;
  const PairVariable bits(choose(small, zero_extend(a.low / b.low), a));
  const PairVariable rest(zero_extend(constant(Type::u32, 0)));
  loop(0, select(small, constant(Type::u32, 0), 64), 1, [&](Value) {
    const Pair old_bits = bits.get();
    const Pair doubled = shift_left(rest.get(), one);
    const Pair trial{doubled.low | (old_bits.high >> 31), doubled.high};
    const Value fits = !below(trial, b);
    const Pair shifted = shift_left(old_bits, one);
    rest.set(choose(fits, subtract(trial, b), trial));
    bits.set({shifted.low | convert(fits, Type::u32), shifted.high});
  });
  return bits.get();
}

Pair divide(Pair a, Pair b) {
  const Pair dividend = magnitude(a);
  const Pair quotient = divide_unsigned(dividend, magnitude(b));
  return negate_if(as_signed(a.high ^ b.high) < 0, quotient);
}

/// Keeps the leading 31 or 32 bits, the last of them set if any dropped bit was, so that the
/// conversion of that word is the only rounding.
Value to_f32(Pair a) {
  const Pair size = magnitude(a);
  const Value biased_exponent = as_unsigned(convert(size.high, Type::f32)) >> 23;
  const Value dropped = max(biased_exponent, 126) - 126;
  const Value kept = shift_right(size, dropped).low;
  const Value inexact = shift_left(zero_extend(kept), dropped).low != size.low;
  const Value real = convert(kept | convert(inexact, Type::u32), Type::f32);
  return copy_sign(real * power_of_two(Type::f32, dropped), bitcast(a.high, Type::f32));
}

Value convert_from(Pair a, Type type) {
  if (type == Type::f32) return to_f32(a);
  if (type != Type::f64) return bitcast(a.low, type);
  return fma(convert(as_signed(a.high), type), 0x1p32, convert(a.low, type));
}

Pair convert_to_pair(Value x) {
  if (x.type == Type::u32) return zero_extend(x);
  if (x.type == Type::i32) return {as_unsigned(x), sign_word(x)};
  const Value size = abs(x);
  const Value high = floor(size * 0x1p-32);
  const Pair whole{convert(size - high * 0x1p32, Type::u32), convert(high, Type::u32)};
  return negate_if(sign_bit(x), whole);
}

/// Records `instruction` on one word of each argument. An argument of one word serves for both.
Value emit_on(Value Pair::* half, Instruction instruction, const std::array<Pair, 3>& args) {
  for (size_t i = 0; i < args.size(); ++i) {
    instruction.args[i] = (args[i].*half).defined() ? (args[i].*half).id : args[i].low.id;
  }
  if (instruction.type == Type::i64) instruction.type = Type::u32;
  return emit(instruction, Source::current());
}

/// An instruction that takes or gives an i64.
Pair lower(const Instruction& instruction, const std::array<Pair, 3>& args) {
  const Pair a = args[0];
  const Pair b = args[1];
  const Type type = instruction.type;
  const uint64_t literal = instruction.literal;
  switch (instruction.op) {
    case Op::constant:
      return {constant_bits(Type::u32, literal), constant_bits(Type::u32, literal >> 32)};
    case Op::argument: return split(emit(instruction, Source::current()));
    case Op::add: return add(a, b);
    case Op::sub: return subtract(a, b);
    case Op::mul: return multiply(a, b);
    case Op::div: return divide(a, b);
    case Op::rem: return subtract(a, multiply(divide(a, b), b));
    case Op::neg: return negate(a);
    case Op::min: return choose(less(a, b), a, b);
    case Op::max: return choose(less(a, b), b, a);
    case Op::shl: return shift_left(a, b.low);
    case Op::shr: return shift_right(a, b.low);
    case Op::eq: return {equal(a, b), {}};
    case Op::ne: return {!equal(a, b), {}};
    case Op::lt: return {less(a, b), {}};
    case Op::le: return {!less(b, a), {}};
    case Op::convert:
      return type == Type::i64 ? convert_to_pair(a.low) : Pair{convert_from(a, type), {}};
    case Op::bitcast: return type == Type::i64 ? split(a.low) : Pair{join(type, a.low, a.high), {}};
    case Op::join: return {a.low, b.low};
    case Op::word: return {literal == 0 ? a.low : a.high, {}};
    // Bit operations, selects and variables treat each word alone.
    default:
      return {emit_on(&Pair::low, instruction, args), emit_on(&Pair::high, instruction, args)};
  }
}

}  // namespace

bool uses_int64(const Kernel& kernel) {
  return std::ranges::find(kernel.code, Type::i64, &Instruction::type) != kernel.code.end();
}

Traced lower_int64(const Traced& traced, Features features) {
  const Kernel& original = traced.kernel;
  features.int64 = true;  // Or finishing would lower a function's arguments and results for ever.
  Recorder recorder(original.name, std::move(features), original.threads);
  Kernel& kernel = recorder.kernel();
  kernel = original;
  kernel.code.clear();
  kernel.sources.clear();
  kernel.results.clear();
  for (size_t i = 0; i < traced.params.size(); ++i) {
    recorder.add_param(traced.param_names[i], traced.params[i]);
  }

  std::vector<Pair> values;
  for (const Instruction& instruction : original.code) {
    std::array<Pair, 3> args{};
    bool wide = instruction.type == Type::i64;
    for (size_t i = 0; i < args.size(); ++i) {
      if (instruction.args[i] != no_id) args[i] = values[instruction.args[i]];
      wide |= args[i].high.defined();
    }
    const SourceLine source = original.sources[values.size()];
    const auto recorded = std::ssize(kernel.sources);
    values.push_back(wide ? lower(instruction, args)
                          : Pair{emit_on(&Pair::low, instruction, args), {}});
    std::fill(kernel.sources.begin() + recorded, kernel.sources.end(), source);
  }
  for (const Id result : original.results) {
    const auto [low, high] = values[result];
    kernel.results.push_back(high.defined() ? join(Type::i64, low, high).id : low.id);
  }
  return recorder.finish();
}

}  // namespace weft::lang
