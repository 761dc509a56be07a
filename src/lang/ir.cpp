#include "lang/ir.h"

#include <bit>

#include "core/format.h"
#include "core/key.h"
#include "lang/raw.h"

namespace weft::lang {
namespace {

// In the order of the enumerations.
constexpr std::array type_names{"none", "bool",   "u32",    "i32",    "i64",    "f32",
                                "f64",  "words2", "words4", "tile_a", "tile_b", "tile_sum"};
constexpr std::array op_names{"constant",
                              "param",
                              "argument",
                              "local_index",
                              "group_index",
                              "add",
                              "sub",
                              "mul",
                              "div",
                              "rem",
                              "neg",
                              "fma",
                              "mul_high",
                              "min",
                              "max",
                              "abs",
                              "floor",
                              "round_even",
                              "sqrt",
                              "exp2",
                              "and",
                              "or",
                              "xor",
                              "not",
                              "shl",
                              "shr",
                              "eq",
                              "ne",
                              "lt",
                              "le",
                              "select",
                              "convert",
                              "bitcast",
                              "join",
                              "word",
                              "pack_halves",
                              "unpack_half",
                              "load",
                              "store",
                              "atomic",
                              "variable",
                              "get",
                              "set",
                              "if",
                              "else",
                              "end_if",
                              "loop",
                              "break_unless",
                              "end_loop",
                              "print",
                              "barrier",
                              "subgroup_add",
                              "subgroup_shuffle_xor",
                              "tile_zero",
                              "tile_load",
                              "tile_store",
                              "tile_mul_add",
                              "tile_element",
                              "tile_join"};
static_assert(type_names.size() == static_cast<size_t>(Type::tile_sum) + 1);
static_assert(op_names.size() == static_cast<size_t>(Op::tile_join) + 1);

std::string describe(const Instruction& instruction) {
  std::string text(to_string(instruction.op));
  if (instruction.memory >= 0) text += weft::format(" memory{}", instruction.memory);
  for (const Id arg : instruction.args) {
    if (arg != no_id) text += weft::format(" %{}", arg);
  }
  if (instruction.op == Op::constant && instruction.type == Type::f32) {
    return weft::format("{} {}", text,
                        std::bit_cast<float>(static_cast<uint32_t>(instruction.literal)));
  }
  if (instruction.op == Op::constant && instruction.type == Type::f64) {
    return weft::format("{} {}", text, std::bit_cast<double>(instruction.literal));
  }
  const bool has_literal = instruction.literal != 0 || instruction.op <= Op::argument;
  return has_literal ? weft::format("{} {}", text, instruction.literal) : text;
}

/// What a kernel says in its output and errors is a part of it, too.
void add_messages(Key& key, const Kernel& kernel) {
  for (const Phrase& phrase : kernel.phrases) key.add(phrase.text, phrase.ends_line);
  if (!kernel.checked) return;
  key.add(kernel.name);
  for (const Memory& memory : kernel.memories) key.add(memory.name, memory.element_bytes);
  for (const auto& source : kernel.sources) key.add(std::string(source.file_name()), source.line());
}

}  // namespace

std::string_view to_string(Type type) { return type_names.at(static_cast<size_t>(type)); }
std::string_view to_string(Op op) { return op_names.at(static_cast<size_t>(op)); }

std::string to_string(const Kernel& kernel) {
  std::string text = weft::format("kernel {}, {} threads\n", kernel.name, kernel.threads);
  for (size_t i = 0; i < kernel.memories.size(); ++i) {
    const Memory& memory = kernel.memories[i];
    text += memory.is_shared()
                ? weft::format("  memory{} = {} shared bytes\n", i, memory.shared_bytes)
                : weft::format("  memory{} = buffer {}\n", i, memory.binding);
  }
  size_t depth = 1;
  for (size_t id = 0; id < kernel.code.size(); ++id) {
    const Instruction& instruction = kernel.code[id];
    const Op op = instruction.op;
    if (op == Op::if_else || op == Op::if_end || op == Op::loop_end) --depth;
    text.append(2 * depth, ' ');
    if (instruction.type != Type::none)
      text += weft::format("%{}: {} = ", id, to_string(instruction.type));
    text += describe(instruction) + '\n';
    if (op == Op::if_begin || op == Op::if_else || op == Op::loop_begin) ++depth;
  }
  return text;
}

std::string identity(const Kernel& kernel) {
  Key key;
  key.add(kernel.threads, kernel.subgroup_size, kernel.tile.input, kernel.tile.m, kernel.tile.n,
          kernel.tile.k, kernel.memories.size(), kernel.results.size(), kernel.checked,
          kernel.raw != nullptr);
  for (const Memory& memory : kernel.memories) key.add(memory.binding, memory.shared_bytes);
  for (const Id result : kernel.results) key.add(result);
  for (const Instruction& instruction : kernel.code) {
    key.add(instruction.op, instruction.type, instruction.memory, instruction.args,
            instruction.literal);
  }
  if (kernel.raw) key.add(kernel.raw->language, kernel.raw->entry_point, kernel.raw->code);
  add_messages(key, kernel);
  return key.take();
}

}  // namespace weft::lang
