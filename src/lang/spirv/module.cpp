#include "lang/spirv/module.h"

namespace weft::lang::spirv {
namespace {

using enum spv::Op;

constexpr uint32_t version_1_5 = 0x00010500;

void append(std::vector<uint32_t>& section, spv::Op op, const Words& head, const Words& tail = {}) {
  const auto length = static_cast<uint32_t>(1 + head.size() + tail.size());
  section.push_back((length << spv::WordCountShift) | static_cast<uint32_t>(op));
  for (const Word word : head) section.push_back(word.value);
  for (const Word word : tail) section.push_back(word.value);
}

/// `words`, then `text` with its terminating zero.
Words with_text(Words words, std::string_view text) {
  const size_t first = words.size();
  words.resize(first + text.size() / 4 + 1, 0);
  for (size_t i = 0; i < text.size(); ++i) {
    words[first + i / 4].value |= uint32_t{static_cast<uint8_t>(text[i])} << (8 * (i % 4));
  }
  return words;
}

}  // namespace

Module::Module() {
  const Ref nothing = type(OpTypeVoid);
  const Ref signature = type(OpTypeFunction, {nothing});
  append(function_head_, OpFunction,
         {nothing, entry_point_, spv::FunctionControlMask::MaskNone, signature});
  append(function_head_, OpLabel, {new_id()});
}

void Module::execution_mode(spv::ExecutionMode mode, const Words& operands) {
  append(modes_, OpExecutionMode, {entry_point_, mode}, operands);
}

void Module::decorate(Ref target, const Words& decoration) {
  append(decorations_, OpDecorate, {target}, decoration);
}

Ref Module::declare_once(spv::Op op, const Words& before_id, const Words& after_id) {
  Section key;
  append(key, op, before_id, after_id);
  const auto [entry, is_new] = declared_.try_emplace(std::move(key), next_id_);
  if (is_new) {
    Words head = before_id;
    head.emplace_back(new_id());
    append(declarations_, op, head, after_id);
  }
  return entry->second;
}

Ref Module::type(spv::Op op, const Words& operands) { return declare_once(op, {}, operands); }

Ref Module::constant(spv::Op op, Ref type, const Words& operands) {
  return declare_once(op, {type}, operands);
}

Ref Module::vector_type(Ref element, uint32_t count) {
  return type(OpTypeVector, {element, count});
}

Ref Module::pointer_type(spv::StorageClass storage, Ref pointee) {
  return type(OpTypePointer, {storage, pointee});
}

Ref Module::strided_array_type(Ref element, uint32_t stride, uint32_t count) {
  const Ref array = new_id();
  if (count == 0) {
    append(declarations_, OpTypeRuntimeArray, {array, element});
  } else {
    append(declarations_, OpTypeArray, {array, element, uint(count)});
  }
  decorate(array, {spv::Decoration::ArrayStride, stride});
  return array;
}

Ref Module::block_type(Ref member, bool read_only) {
  const Ref block = new_id();
  append(declarations_, OpTypeStruct, {block, member});
  decorate(block, {spv::Decoration::Block});
  append(decorations_, OpMemberDecorate, {block, 0, spv::Decoration::Offset, 0});
  if (read_only) append(decorations_, OpMemberDecorate, {block, 0, spv::Decoration::NonWritable});
  return block;
}

Ref Module::global_variable(spv::StorageClass storage, Ref pointee) {
  const Ref variable = new_id();
  append(declarations_, OpVariable, {pointer_type(storage, pointee), variable, storage});
  interface_.emplace_back(variable);
  return variable;
}

Ref Module::local_variable(Ref pointee) {
  constexpr auto storage = spv::StorageClass::Function;
  const Ref variable = new_id();
  append(function_head_, OpVariable, {pointer_type(storage, pointee), variable, storage});
  return variable;
}

Ref Module::compute(spv::Op op, Ref type, const Words& operands) {
  const Ref result = new_id();
  append(body_, op, {type, result}, operands);
  return result;
}

Ref Module::extended(uint32_t instruction, Ref type, const Words& operands) {
  const Ref result = new_id();
  append(body_, OpExtInst, {type, result, glsl_, instruction}, operands);
  return result;
}

void Module::execute(spv::Op op, const Words& operands) { append(body_, op, operands); }

std::vector<uint32_t> Module::assemble(spv::MemoryModel memory_model, std::string_view name) const {
  Section out{spv::MagicNumber, version_1_5, 0, next_id_, 0};
  for (const spv::Capability capability : capabilities_) append(out, OpCapability, {capability});
  for (const std::string& extension : extensions_)
    append(out, OpExtension, with_text({}, extension));
  append(out, OpExtInstImport, with_text({glsl_}, "GLSL.std.450"));
  append(out, OpMemoryModel, {spv::AddressingModel::PhysicalStorageBuffer64, memory_model});
  append(out, OpEntryPoint, with_text({spv::ExecutionModel::GLCompute, entry_point_}, "main"),
         interface_);
  out.insert(out.end(), modes_.begin(), modes_.end());
  append(out, OpName, with_text({entry_point_}, name));
  for (const Section* section : {&decorations_, &declarations_, &function_head_, &body_}) {
    out.insert(out.end(), section->begin(), section->end());
  }
  append(out, OpReturn, {});
  append(out, OpFunctionEnd, {});
  return out;
}

}  // namespace weft::lang::spirv
