// The typed operations on values. Each checks its arguments and records one instruction.

#include <bit>
#include <initializer_list>

#include "lang/recorder.h"

namespace weft::lang {
namespace {

using TypeSet = uint32_t;
constexpr TypeSet only(Type type) { return 1U << static_cast<int>(type); }
constexpr TypeSet floats = only(Type::f32) | only(Type::f64);
constexpr TypeSet integers = only(Type::u32) | only(Type::i32) | only(Type::i64);
constexpr TypeSet numbers = floats | integers;
constexpr TypeSet bit_fields = integers | only(Type::boolean);
constexpr TypeSet scalars = numbers | only(Type::boolean);
constexpr TypeSet one_word = only(Type::u32) | only(Type::i32) | only(Type::f32);
constexpr TypeSet two_words = only(Type::i64) | only(Type::f64);
constexpr TypeSet vectors = only(Type::words2) | only(Type::words4);

void require_type(Op op, Type type, TypeSet allowed, Source source) {
  if (only(type) & allowed) return;
  reject(
      Recorder::current().kernel().name, source,
      type == Type::none
          ? weft::format("{} needs a traced value. Use constant(type, number).", to_string(op))
          : weft::format("{} does not take {}. Convert it first.", to_string(op), to_string(type)));
}

/// An operation whose arguments share one type, which is the result's too unless `result` is given.
Value same_typed(Op op, TypeSet allowed, std::initializer_list<Arg> args,
                 Type result = Type::none) {
  const Source source = args.begin()->source;
  Type type = Type::none;
  for (const Arg& arg : args) {
    if (type == Type::none) type = arg.value.type;
  }
  require_type(op, type, allowed, source);
  Instruction instruction{op, result == Type::none ? type : result};
  size_t count = 0;
  for (const Arg& arg : args) instruction.args[count++] = constant(type, arg).id;
  return emit(instruction, source);
}

Value compare(Op op, TypeSet allowed, const Arg& a, const Arg& b) {
  return same_typed(op, allowed, {a, b}, Type::boolean);
}

Value shift(Op op, const Arg& a, const Arg& count) {
  const Value shifted = a.value.defined() ? a.value : constant(Type::u32, a);
  require_type(op, shifted.type, integers, a.source);
  return emit({op, shifted.type, -1, {shifted.id, constant(Type::u32, count).id, no_id}}, a.source);
}

void require_subgroups(Source source) {
  Recorder::current().require(features().subgroup_size > 0, source,
                              "the device has no subgroups. Go through shared memory.");
}

}  // namespace

Value constant_bits(Type type, uint64_t bits, Source source) {
  require_type(Op::constant, type, scalars, source);
  if (type == Type::boolean) bits = bits != 0;
  if (only(type) & one_word) bits = static_cast<uint32_t>(bits);
  return emit({.op = Op::constant, .type = type, .literal = bits}, source);
}

Value constant(Type type, const Arg& number) {
  if (number.value.defined()) {
    if (number.value.type == type) return number.value;
    reject(Recorder::current().kernel().name, number.source,
           weft::format("expected {} but got {}. Convert it first.", to_string(type),
                        to_string(number.value.type)));
  }
  if (type == Type::f32) {
    return constant_bits(type, std::bit_cast<uint32_t>(static_cast<float>(number.real)),
                         number.source);
  }
  if (type == Type::f64) {
    return constant_bits(type, std::bit_cast<uint64_t>(number.real), number.source);
  }
  if (!number.integer) {
    reject(Recorder::current().kernel().name, number.source,
           weft::format("{} is not of type {}. Write an integer.", number.real, to_string(type)));
  }
  return constant_bits(type, static_cast<uint64_t>(*number.integer), number.source);
}

std::optional<uint64_t> known_bits(Value value) {
  const Instruction instruction = Recorder::current()[value.id];
  if (instruction.op != Op::constant) return std::nullopt;
  return instruction.literal;
}

Value operator+(const Arg& a, const Arg& b) { return same_typed(Op::add, numbers, {a, b}); }
Value operator-(const Arg& a, const Arg& b) { return same_typed(Op::sub, numbers, {a, b}); }
Value operator*(const Arg& a, const Arg& b) {
  return same_typed(Op::mul, numbers | only(Type::tile_sum), {a, b});
}
Value operator/(const Arg& a, const Arg& b) { return same_typed(Op::div, numbers, {a, b}); }
Value operator%(const Arg& a, const Arg& b) { return same_typed(Op::rem, integers, {a, b}); }
Value operator&(const Arg& a, const Arg& b) { return same_typed(Op::bit_and, bit_fields, {a, b}); }
Value operator|(const Arg& a, const Arg& b) { return same_typed(Op::bit_or, bit_fields, {a, b}); }
Value operator^(const Arg& a, const Arg& b) { return same_typed(Op::bit_xor, bit_fields, {a, b}); }
Value operator<<(const Arg& a, const Arg& b) { return shift(Op::shl, a, b); }
Value operator>>(const Arg& a, const Arg& b) { return shift(Op::shr, a, b); }
Value operator==(const Arg& a, const Arg& b) { return compare(Op::eq, scalars, a, b); }
Value operator!=(const Arg& a, const Arg& b) { return compare(Op::ne, scalars, a, b); }
Value operator<(const Arg& a, const Arg& b) { return compare(Op::lt, numbers, a, b); }
Value operator<=(const Arg& a, const Arg& b) { return compare(Op::le, numbers, a, b); }
Value operator>(const Arg& a, const Arg& b) { return compare(Op::lt, numbers, b, a); }
Value operator>=(const Arg& a, const Arg& b) { return compare(Op::le, numbers, b, a); }
Value operator-(const Arg& a) { return same_typed(Op::neg, numbers, {a}); }
Value operator~(const Arg& a) { return same_typed(Op::bit_not, bit_fields, {a}); }
Value operator!(const Arg& a) { return same_typed(Op::bit_not, only(Type::boolean), {a}); }

Value fma(const Arg& a, const Arg& b, const Arg& c) {
  return same_typed(Op::fma, floats, {a, b, c});
}
Value mul_high(const Arg& a, const Arg& b) {
  return same_typed(Op::mul_high, only(Type::u32), {a, b});
}
Value min(const Arg& a, const Arg& b) { return same_typed(Op::min, numbers, {a, b}); }
Value max(const Arg& a, const Arg& b) { return same_typed(Op::max, numbers, {a, b}); }
Value abs(const Arg& a) { return same_typed(Op::abs, floats, {a}); }
Value floor(const Arg& a) { return same_typed(Op::floor, floats, {a}); }
Value round_even(const Arg& a) { return same_typed(Op::round_even, floats, {a}); }
Value sqrt(const Arg& a) { return same_typed(Op::sqrt, floats, {a}); }
Value exp2(const Arg& a) { return same_typed(Op::exp2, only(Type::f32), {a}); }

Value select(const Arg& condition, const Arg& a, const Arg& b) {
  const Type type = a.value.defined() ? a.value.type : b.value.type;
  require_type(Op::select, type, scalars, condition.source);
  return emit({Op::select,
               type,
               -1,
               {constant(Type::boolean, condition).id, constant(type, a).id, constant(type, b).id}},
              condition.source);
}

Value convert(const Arg& a, Type type) {
  require_type(Op::convert, type, scalars, a.source);
  if (a.value.type == type) return a.value;
  if (type == Type::boolean) return a != 0;
  if (a.value.type == Type::boolean) return select(a, constant(type, 1), 0);
  const TypeSet both = only(type) | only(a.value.type);
  if (both == (only(Type::u32) | only(Type::i32))) return bitcast(a, type);
  return same_typed(Op::convert, numbers, {a}, type);
}

Value bitcast(const Arg& a, Type type) {
  if (a.value.type == type) return a.value;
  require_type(Op::bitcast, type, numbers, a.source);
  return same_typed(Op::bitcast, only(type) & one_word ? one_word : two_words, {a}, type);
}

Value join(Type type, const Arg& low, const Arg& high) {
  require_type(Op::join, type, two_words | vectors, low.source);
  const Type part = type == Type::words4 ? Type::words2 : Type::u32;
  return emit({Op::join, type, -1, {constant(part, low).id, constant(part, high).id, no_id}},
              low.source);
}

Value word(const Arg& a, int index) {
  require_type(Op::word, a.value.type, two_words | vectors, a.source);
  Recorder::current().require(index >= 0 && index < (a.value.type == Type::words4 ? 4 : 2),
                              a.source, "the value has no such word.");
  return emit({Op::word, Type::u32, -1, {a.value.id, no_id, no_id}, static_cast<uint64_t>(index)},
              a.source);
}

Value subgroup_add(const Arg& a) {
  require_subgroups(a.source);
  return same_typed(Op::subgroup_add, one_word, {a});
}

Value subgroup_shuffle_xor(const Arg& a, uint32_t mask) {
  require_subgroups(a.source);
  const Type type = a.value.type;
  require_type(Op::subgroup_shuffle_xor, type, scalars, a.source);
  Recorder::current().require(mask < features().subgroup_size, a.source,
                              "the mask reaches outside the subgroup.");
  const auto shuffle = [&](Value part) {
    return emit({Op::subgroup_shuffle_xor, part.type, -1, {part.id, no_id, no_id}, mask}, a.source);
  };
  if (type == Type::boolean) return convert(shuffle(convert(a, Type::u32)), type);
  if (only(type) & one_word) return shuffle(a.value);
  const Value low = shuffle(word(a, 0));
  return join(type, low, shuffle(word(a, 1)));
}

}  // namespace weft::lang
