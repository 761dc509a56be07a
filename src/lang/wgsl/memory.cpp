#include <algorithm>

#include "core/format.h"
#include "lang/wgsl/emitter.h"

namespace weft::lang::wgsl {
namespace {

uint32_t words_of(const Instruction& access) {
  return access.op == Op::atomic ? 1 : static_cast<uint32_t>(access.literal / 4);
}

std::string vector_type(uint32_t words) {
  return words == 1 ? "u32" : weft::format("vec{}<u32>", words);
}

std::string_view atomic_function(Atomic operation) {
  switch (operation) {
    case Atomic::add: return "atomicAdd";
    case Atomic::bit_and: return "atomicAnd";
    case Atomic::bit_or: return "atomicOr";
    case Atomic::bit_xor: return "atomicXor";
    case Atomic::min: return "atomicMin";
    case Atomic::max: return "atomicMax";
    case Atomic::exchange: return "atomicExchange";
    default: return "atomicCompareExchangeWeak";
  }
}

}  // namespace

void Emitter::choose_layouts() {
  layouts_.resize(kernel_.memories.size());
  for (const Instruction& access : kernel_.code) {
    if (access.memory < 0) continue;
    const uint32_t words = words_of(access);
    if (words == 0) unsupported(access);
    Layout& layout = layouts_[access.memory];
    layout.row_words = std::max(layout.row_words, words);
    if (access.op != Op::load) layout.vector_words = std::min(layout.vector_words, words);
  }
  for (Layout& layout : layouts_) {
    layout.vector_words = std::min(layout.vector_words, layout.row_words);
  }
}

std::string Emitter::declarations() const {
  std::string text =
      weft::format("@group(0) @binding({}) var<uniform> params: array<vec4<u32>, {}>;\n",
                   kernel_.buffer_count, uniform_bytes(kernel_) / 16);
  for (size_t i = 0; i < layouts_.size(); ++i) {
    const Memory& memory = kernel_.memories[i];
    const auto [vector_words, row_words] = layouts_[i];
    if (row_words == 0) continue;
    std::string row = memory.atomic ? "atomic<u32>" : vector_type(vector_words);
    if (row_words > vector_words)
      row = weft::format("array<{}, {}>", row, row_words / vector_words);
    if (memory.is_shared()) {
      text += weft::format("var<workgroup> memory{}: array<{}, {}>;\n", i, row,
                           std::max(1U, memory.shared_bytes / 4 / row_words));
    } else {
      text += weft::format("@group(0) @binding({}) var<storage, {}> memory{}: array<{}>;\n",
                           memory.binding, memory.written || memory.atomic ? "read_write" : "read",
                           i, row);
    }
  }
  return text;
}

/// The vector or single word, of `words` words, that lies `offset` words into an access.
std::string Emitter::place(const Instruction& access, uint32_t words, uint32_t offset) const {
  const auto [vector_words, row_words] = layouts_[access.memory];
  const std::string index = name(access.args[0]);
  const uint32_t per_row = row_words / words_of(access);
  std::string text = weft::format("memory{}[{}]", access.memory, index);
  std::string word = weft::format("{}u", offset);
  if (per_row > 1) {
    text = weft::format("memory{}[{} / {}u]", access.memory, index, per_row);
    word = weft::format("({} % {}u * {}u + {})", index, per_row, words_of(access), word);
  }
  if (row_words > vector_words) text += weft::format("[{} / {}u]", word, vector_words);
  if (vector_words > words) text += weft::format("[{} % {}u]", word, vector_words);
  return text;
}

std::string Emitter::load(const Instruction& instruction) const {
  const uint32_t words = words_of(instruction);
  const uint32_t vector_words = layouts_[instruction.memory].vector_words;
  const uint32_t step = words < vector_words ? 1 : vector_words;
  const bool is_atomic = kernel_.memories[instruction.memory].atomic;
  std::string parts;
  for (uint32_t offset = 0; offset < words; offset += step) {
    const std::string part = place(instruction, step, offset);
    if (offset > 0) parts += ", ";
    parts += is_atomic ? weft::format("atomicLoad(&{})", part) : part;
  }
  return step == words ? parts : weft::format("{}({})", vector_type(words), parts);
}

void Emitter::store(const Instruction& instruction) {
  constexpr std::string_view components = "xyzw";
  const uint32_t words = words_of(instruction);
  const uint32_t step = layouts_[instruction.memory].vector_words;
  const bool is_atomic = kernel_.memories[instruction.memory].atomic;
  for (uint32_t offset = 0; offset < words; offset += step) {
    const std::string target = place(instruction, step, offset);
    std::string part = name(instruction.args[1]);
    if (step < words) part += weft::format(".{}", components.substr(offset, step));
    line(is_atomic ? weft::format("atomicStore(&{}, {});", target, part)
                   : weft::format("{} = {};", target, part));
  }
}

void Emitter::atomic(Id id) {
  const Instruction& instruction = kernel_.code[id];
  const auto operation = static_cast<Atomic>(instruction.literal);
  const std::string call =
      weft::format("{}(&{}", atomic_function(operation), place(instruction, 1, 0));
  const std::string value = name(instruction.args[1]);
  if (operation != Atomic::compare_exchange) {
    line(weft::format("let {} = {}, {});", name(id), call, value));
    return;
  }
  // WGSL's exchange may fail although the word is as expected.
  const std::string expected = name(instruction.args[2]);
  line(weft::format("var {}: u32;", name(id)));
  open_block("loop");
  line(weft::format("let outcome = {}, {}, {});", call, expected, value));
  line(weft::format("{} = outcome.old_value;", name(id)));
  line(weft::format("if outcome.exchanged || outcome.old_value != {} {{ break; }}", expected));
  close_block();
}

}  // namespace weft::lang::wgsl
