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

bool has_effect(Op op) {
  return op == Op::store || op == Op::atomic || op == Op::tile_store ||
         (op >= Op::loop_begin && op <= Op::barrier);
}

/// For each instruction, the `if_begin` of the innermost branch that it is in or that it ends.
std::vector<Id> enclosing_branches(const Kernel& kernel) {
  std::vector<Id> branches;
  std::vector<Id> open{no_id};
  for (const Instruction& instruction : kernel.code) {
    branches.push_back(open.back());
    if (instruction.op == Op::if_begin) open.push_back(static_cast<Id>(branches.size()) - 1);
    if (instruction.op == Op::if_end) open.pop_back();
  }
  return branches;
}

std::vector<bool> find_live(const Kernel& kernel) {
  std::vector<bool> live(kernel.code.size());
  for (const Id result : kernel.results) live[result] = true;
  const std::vector<Id> branches = enclosing_branches(kernel);
  // A branch lives once anything in it does, and a `set` once its variable does, which a loop may
  // only show on a later pass.
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t id = kernel.code.size(); id-- > 0;) {
      const Instruction& instruction = kernel.code[id];
      if (has_effect(instruction.op) || (instruction.op == Op::set && live[instruction.args[0]])) {
        live[id] = true;
      }
      const Id branch = branches[id];
      if (instruction.op == Op::if_else || instruction.op == Op::if_end) live[id] = live[branch];
      if (!live[id]) continue;
      if (branch != no_id && !live[branch]) live[branch] = changed = true;
      for (const Id arg : instruction.args) {
        if (arg != no_id && !live[arg]) live[arg] = changed = true;
      }
    }
  }
  return live;
}

void remove_unused_params(Traced& traced) {
  const std::vector<uint32_t> values = std::exchange(traced.params, {});
  const std::vector<int> names = std::exchange(traced.param_names, {});
  std::vector<std::optional<size_t>> moved_to(values.size());
  for (Instruction& instruction : traced.kernel.code) {
    if (instruction.op != Op::param) continue;
    std::optional<size_t>& word = moved_to[instruction.literal];
    if (!word) {
      word = traced.params.size();
      traced.params.push_back(values[instruction.literal]);
      traced.param_names.push_back(names[instruction.literal]);
    }
    instruction.literal = *word;
  }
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

void remove_dead_code(Traced& traced) {
  Kernel& kernel = traced.kernel;
  const std::vector<bool> live = find_live(kernel);
  std::vector<Id> renamed(kernel.code.size(), no_id);
  Id count = 0;
  for (size_t id = 0; id < live.size(); ++id) {
    if (!live[id]) continue;
    Instruction instruction = kernel.code[id];
    for (Id& arg : instruction.args) {
      if (arg != no_id) arg = renamed[arg];
    }
    kernel.code[count] = instruction;
    kernel.sources[count] = kernel.sources[id];
    renamed[id] = count++;
  }
  kernel.code.resize(count);
  kernel.sources.resize(count);
  for (Id& result : kernel.results) result = renamed[result];
  remove_unused_params(traced);
}

}  // namespace weft::lang
