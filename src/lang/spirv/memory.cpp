#include "lang/spirv/emitter.h"

namespace weft::lang::spirv {

using enum spv::Op;
using Access = spv::MemoryAccessMask;
using Storage = spv::StorageClass;

namespace {

bool moves_16_bytes(const Instruction& instruction) {
  if (instruction.op == Op::tile_load || instruction.op == Op::tile_store) return true;
  return (instruction.op == Op::load || instruction.op == Op::store) && instruction.literal == 16;
}

spv::Op atomic_instruction(Atomic operation) {
  switch (operation) {
    case Atomic::add: return OpAtomicIAdd;
    case Atomic::bit_and: return OpAtomicAnd;
    case Atomic::bit_or: return OpAtomicOr;
    case Atomic::bit_xor: return OpAtomicXor;
    case Atomic::min: return OpAtomicUMin;
    case Atomic::max: return OpAtomicUMax;
    case Atomic::exchange: return OpAtomicExchange;
    default: return OpAtomicCompareExchange;
  }
}

}  // namespace

// All are loaded on entry, where they dominate every use. Drivers drop the ones that have none.
void Emitter::load_dispatch_words() {
  const ArgumentLayout layout = layout_arguments(kernel_, target_);
  const uint32_t count = layout.push_constant_words();
  if (count == 0) return;

  const Ref uint = module_.uint_type();
  const Ref block = module_.block_type(module_.strided_array_type(uint, 4, count));
  const Ref constants = module_.global_variable(Storage::PushConstant, block);
  for (uint32_t i = 0; i < count; ++i) {
    const Ref pointer =
        module_.compute(OpAccessChain, module_.pointer_type(Storage::PushConstant, uint),
                        {constants, module_.uint(0), module_.uint(i)});
    dispatch_words_.push_back(module_.compute(OpLoad, uint, {pointer}));
  }
  if (layout.spilled == 0) return;

  const Ref address = module_.compute(OpCompositeConstruct, type_of(Type::words2),
                                      {dispatch_words_[count - 2], dispatch_words_[count - 1]});
  dispatch_words_.resize(layout.pushed);
  for (uint32_t first = 0; first < layout.spilled; first += 4) {
    const Ref pointer = buffer_pointer(address, module_.uint(first / 4), 16, true);
    const Ref four = module_.compute(OpLoad, type_of(Type::words4), {pointer, Access::Aligned, 16});
    for (uint32_t i = 0; i < 4; ++i) {
      dispatch_words_.push_back(module_.compute(OpCompositeExtract, uint, {four, i}));
    }
  }
}

// Shared memory cannot be seen as two types, so an array takes the type of its widest access.
void Emitter::declare_shared_arrays() {
  shared_.resize(kernel_.memories.size());
  for (const Instruction& instruction : kernel_.code) {
    if (moves_16_bytes(instruction)) shared_.at(instruction.memory).wide = true;
  }
  for (size_t i = 0; i < shared_.size(); ++i) {
    const Memory& memory = kernel_.memories[i];
    if (!memory.is_shared() || memory.shared_bytes == 0) continue;
    const Ref element = type_of(shared_[i].wide ? Type::words4 : Type::u32);
    const Ref length = module_.uint(memory.shared_bytes / (shared_[i].wide ? 16 : 4));
    shared_[i].variable =
        module_.global_variable(Storage::Workgroup, module_.type(OpTypeArray, {element, length}));
  }
}

Ref Emitter::buffer_element_type(uint32_t bytes) {
  // The storage capabilities alone do not allow casting an address to a pointer to such elements.
  if (bytes == 1) {
    module_.require(spv::Capability::StorageBuffer8BitAccess);
    module_.require(spv::Capability::Int8);
  } else if (bytes == 2) {
    module_.require(spv::Capability::StorageBuffer16BitAccess);
    module_.require(spv::Capability::Int16);
  }
  if (bytes <= 4) return module_.uint_type(8 * bytes);
  return module_.vector_type(module_.uint_type(), bytes / 4);
}

/// The type of a pointer to a whole buffer of such elements. Single bytes are held in pairs,
/// because indices are signed and a buffer may have more than 2^31 of them.
Ref Emitter::buffer_view(uint32_t bytes, bool read_only) {
  Ref& view = buffer_views_[{bytes, read_only}];
  if (view == 0) {
    const Ref element = buffer_element_type(bytes);
    const Ref array = bytes == 1
                          ? module_.strided_array_type(module_.strided_array_type(element, 1, 2), 2)
                          : module_.strided_array_type(element, bytes);
    view =
        module_.pointer_type(Storage::PhysicalStorageBuffer, module_.block_type(array, read_only));
  }
  return view;
}

Ref Emitter::buffer_pointer(Ref address, Ref index, uint32_t bytes, bool read_only) {
  const Ref buffer = module_.compute(OpBitcast, buffer_view(bytes, read_only), {address});
  Words path{buffer, module_.uint(0), index};
  if (bytes == 1) {
    const Words by_one{index, module_.uint(1)};
    path.back() = module_.compute(OpShiftRightLogical, module_.uint_type(), by_one);
    path.emplace_back(module_.compute(OpBitwiseAnd, module_.uint_type(), by_one));
  }
  const Ref type = module_.pointer_type(Storage::PhysicalStorageBuffer, buffer_element_type(bytes));
  return module_.compute(OpAccessChain, type, path);
}

Ref Emitter::buffer_pointer(const Instruction& access, uint32_t bytes) {
  const Memory& memory = kernel_.memories.at(access.memory);
  const size_t low = 2 * static_cast<size_t>(memory.binding);
  const Ref address = module_.compute(OpCompositeConstruct, type_of(Type::words2),
                                      {dispatch_words_.at(low), dispatch_words_.at(low + 1)});
  return buffer_pointer(address, argument(access, 0), bytes, !memory.written && !memory.atomic);
}

Ref Emitter::shared_element(const SharedArray& array, Ref index) {
  const Ref element = type_of(array.wide ? Type::words4 : Type::u32);
  return module_.compute(OpAccessChain, module_.pointer_type(Storage::Workgroup, element),
                         {array.variable, index});
}

Ref Emitter::shared_word(const SharedArray& array, Ref index) {
  if (!array.wide) return shared_element(array, index);
  const Ref uint = module_.uint_type();
  const Ref element = module_.compute(OpShiftRightLogical, uint, {index, module_.uint(2)});
  const Ref component = module_.compute(OpBitwiseAnd, uint, {index, module_.uint(3)});
  return module_.compute(OpAccessChain, module_.pointer_type(Storage::Workgroup, uint),
                         {array.variable, element, component});
}

/// One pointer to all that a load or store moves, or two to the words of a words2.
std::vector<Ref> Emitter::shared_pointers(const Instruction& access) {
  const SharedArray& array = shared_.at(access.memory);
  const Ref index = argument(access, 0);
  if (access.literal == 16) return {shared_element(array, index)};
  if (access.literal == 4) return {shared_word(array, index)};
  const Ref low = module_.compute(OpIMul, module_.uint_type(), {index, module_.uint(2)});
  const Ref high = module_.compute(OpIAdd, module_.uint_type(), {low, module_.uint(1)});
  return {shared_word(array, low), shared_word(array, high)};
}

/// Under Vulkan's memory model, barriers order only the accesses that are marked as shared.
Words Emitter::shared_access(Words operands, Access coherence) {
  if (has_tiles()) {
    operands.emplace_back(coherence | Access::NonPrivatePointer);
    operands.emplace_back(module_.uint(spv::Scope::Workgroup));
  }
  return operands;
}

Ref Emitter::load(const Instruction& instruction) {
  const Ref type = type_of(instruction.type);
  const auto bytes = static_cast<uint32_t>(instruction.literal);
  if (!kernel_.memories.at(instruction.memory).is_shared()) {
    const Ref value = module_.compute(OpLoad, buffer_element_type(bytes),
                                      {buffer_pointer(instruction, bytes), Access::Aligned, bytes});
    return bytes < 4 ? module_.compute(OpUConvert, type, {value}) : value;
  }
  Words parts;
  for (const Ref pointer : shared_pointers(instruction)) {
    parts.emplace_back(module_.compute(OpLoad, bytes == 8 ? module_.uint_type() : type,
                                       shared_access({pointer}, Access::MakePointerVisible)));
  }
  return bytes == 8 ? module_.compute(OpCompositeConstruct, type, parts) : parts[0].value;
}

void Emitter::store(const Instruction& instruction) {
  const auto bytes = static_cast<uint32_t>(instruction.literal);
  Ref value = argument(instruction, 1);
  if (!kernel_.memories.at(instruction.memory).is_shared()) {
    if (bytes < 4) value = module_.compute(OpUConvert, buffer_element_type(bytes), {value});
    module_.execute(OpStore, {buffer_pointer(instruction, bytes), value, Access::Aligned, bytes});
    return;
  }
  const std::vector<Ref> pointers = shared_pointers(instruction);
  for (size_t i = 0; i < pointers.size(); ++i) {
    const Ref part =
        bytes == 8 ? module_.compute(OpCompositeExtract, module_.uint_type(), {value, i}) : value;
    module_.execute(OpStore, shared_access({pointers[i], part}, Access::MakePointerAvailable));
  }
}

Ref Emitter::atomic(const Instruction& instruction) {
  const bool is_shared = kernel_.memories.at(instruction.memory).is_shared();
  const Ref pointer = is_shared
                          ? shared_word(shared_.at(instruction.memory), argument(instruction, 0))
                          : buffer_pointer(instruction, 4);
  const spv::Scope all_groups = has_tiles() ? spv::Scope::QueueFamily : spv::Scope::Device;
  const Ref scope = module_.uint(is_shared ? spv::Scope::Workgroup : all_groups);
  const Ref relaxed = module_.uint(spv::MemorySemanticsMask::MaskNone);
  const Ref value = argument(instruction, 1);

  const spv::Op code = atomic_instruction(static_cast<Atomic>(instruction.literal));
  if (code == OpAtomicCompareExchange) {
    return module_.compute(code, module_.uint_type(),
                           {pointer, scope, relaxed, relaxed, value, argument(instruction, 2)});
  }
  return module_.compute(code, module_.uint_type(), {pointer, scope, relaxed, value});
}

}  // namespace weft::lang::spirv
