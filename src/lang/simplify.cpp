#include "lang/simplify.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "lang/recorder.h"

namespace weft::lang {
namespace {

std::optional<uint64_t> fold_unsigned(Op op, uint32_t a, uint32_t b) {
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return b == 0 ? 0 : a / b;
    case Op::rem: return b == 0 ? 0 : a % b;
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shl: return a << (b % 32);
    case Op::shr: return a >> (b % 32);
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return a < b;
    case Op::le: return a <= b;
    default: return std::nullopt;
  }
}

/// `a op b`, for a u32 or bool `a` and a constant `b`.
std::optional<Value> with_constant(Op op, Value a, Value constant_b, Source source) {
  const Recorder& recorder = Recorder::current();
  const auto b = static_cast<uint32_t>(recorder[constant_b.id].literal);
  const uint32_t all_ones = a.type == Type::boolean ? 1 : ~0U;
  switch (op) {
    case Op::add: {
      if (b == 0) return a;
      const Instruction inner = recorder[a.id];
      if (inner.op != Op::add || recorder[inner.args[1]].op != Op::constant) break;
      return Arg(recorder.value(inner.args[0]), source) +
             (recorder.value(inner.args[1]) + constant_b);
    }
    case Op::sub:
    case Op::shl:
    case Op::shr:
    case Op::bit_xor:
      if (b == 0) return a;
      break;
    case Op::mul:
      if (b <= 1) return b == 0 ? constant_b : a;
      break;
    case Op::div:
      if (std::has_single_bit(b)) return Arg(a, source) >> std::countr_zero(b);
      break;
    case Op::rem:
      if (std::has_single_bit(b)) return Arg(a, source) & (b - 1);
      break;
    case Op::bit_and:
      if (b == 0 || b == all_ones) return b == 0 ? constant_b : a;
      break;
    case Op::bit_or:
      if (b == 0 || b == all_ones) return b == 0 ? a : constant_b;
      break;
    default: break;
  }
  return std::nullopt;
}

bool commutes(Op op) {
  return op == Op::add || op == Op::mul || op == Op::bit_and || op == Op::bit_or ||
         op == Op::bit_xor;
}

std::optional<Value> simplify_unsigned(const Instruction& instruction, Source source) {
  const Recorder& recorder = Recorder::current();
  const Value a = recorder.value(instruction.args[0]);
  const Value b = recorder.value(instruction.args[1]);
  if (a.type != Type::u32 && a.type != Type::boolean) return std::nullopt;
  const auto known_a = known_bits(a);
  const auto known_b = known_bits(b);
  if (known_a && known_b) {
    const auto bits = fold_unsigned(instruction.op, static_cast<uint32_t>(*known_a),
                                    static_cast<uint32_t>(*known_b));
    if (bits) return constant_bits(instruction.type, *bits, source);
  } else if (known_b) {
    return with_constant(instruction.op, a, b, source);
  } else if (known_a && commutes(instruction.op)) {
    Instruction swapped = instruction;
    std::swap(swapped.args[0], swapped.args[1]);
    return emit(swapped, source);
  }
  return std::nullopt;
}

/// The wide value whose words, in order, `join` is putting back together.
std::optional<Value> rejoined(const Instruction& join) {
  const Recorder& recorder = Recorder::current();
  std::vector<Id> words{join.args[0], join.args[1]};
  if (join.type == Type::words4) {
    const Instruction low = recorder[words[0]];
    const Instruction high = recorder[words[1]];
    if (low.op != Op::join || high.op != Op::join) return std::nullopt;
    words = {low.args[0], low.args[1], high.args[0], high.args[1]};
  }
  const Id whole = recorder[words[0]].args[0];
  for (size_t i = 0; i < words.size(); ++i) {
    const Instruction part = recorder[words[i]];
    if (part.op != Op::word || part.args[0] != whole || part.literal != i) return std::nullopt;
  }
  if (recorder[whole].type != join.type) return std::nullopt;
  return recorder.value(whole);
}

}  // namespace

std::optional<Value> simplify(const Instruction& instruction, Source source) {
  const Recorder& recorder = Recorder::current();
  if (instruction.args[0] == no_id || instruction.op > Op::word) return std::nullopt;
  const Instruction first = recorder[instruction.args[0]];
  switch (instruction.op) {
    case Op::select:
      if (instruction.args[1] == instruction.args[2]) return recorder.value(instruction.args[1]);
      if (first.op == Op::constant) return recorder.value(instruction.args[first.literal ? 1 : 2]);
      return std::nullopt;
    case Op::bitcast:
      if (first.op == Op::constant) return constant_bits(instruction.type, first.literal, source);
      if (first.op != Op::bitcast) return std::nullopt;
      return bitcast({recorder.value(first.args[0]), source}, instruction.type);
    case Op::word:
      if (first.op != Op::join || first.type == Type::words4) return std::nullopt;
      return recorder.value(first.args[instruction.literal]);
    case Op::join: return rejoined(instruction);
    default:
      if (instruction.args[1] == no_id) return std::nullopt;
      return simplify_unsigned(instruction, source);
  }
}

}  // namespace weft::lang
