#include "lang/spirv/emitter.h"

#include "core/format.h"

namespace weft::lang::spirv {

using enum spv::Op;
using spv::Capability;

ArgumentLayout layout_arguments(const Kernel& kernel, const Target& target) {
  const uint32_t words = 2 * kernel.buffer_count + kernel.param_count;
  const uint32_t pushed = words <= target.push_words ? words : target.push_words - 2;
  return {.pushed = pushed, .spilled = words - pushed};
}

std::vector<uint32_t> emit(const Kernel& kernel, const Target& target) {
  return Emitter(kernel, target).run();
}

std::vector<uint32_t> Emitter::run() {
  module_.require(Capability::Shader);
  module_.require(Capability::PhysicalStorageBufferAddresses);
  if (has_tiles()) module_.require(Capability::VulkanMemoryModel);
  module_.execution_mode(spv::ExecutionMode::LocalSize, {kernel_.threads, 1, 1});
  request_float_controls();
  declare_shared_arrays();
  load_dispatch_words();
  for (const Instruction& instruction : kernel_.code) results_.push_back(translate(instruction));
  return module_.assemble(has_tiles() ? spv::MemoryModel::Vulkan : spv::MemoryModel::GLSL450,
                          kernel_.name);
}

// Asking for every width, used or not, also suits devices that cannot set the widths apart.
void Emitter::request_float_controls() {
  using Mode = spv::ExecutionMode;
  for (const FloatControls& offer : target_.float_controls) {
    const auto request = [&](bool offered, Capability capability, Mode mode) {
      if (!offered) return;
      module_.require(capability);
      module_.execution_mode(mode, {offer.bits});
    };
    request(offer.keeps_special_values, Capability::SignedZeroInfNanPreserve,
            Mode::SignedZeroInfNanPreserve);
    request(offer.keeps_subnormals, Capability::DenormPreserve, Mode::DenormPreserve);
    request(offer.rounds_to_even, Capability::RoundingModeRTE, Mode::RoundingModeRTE);
  }
}

Ref Emitter::translate(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::constant: return constant(instruction.type, instruction.literal);
    case Op::param: return dispatch_words_.at(2 * kernel_.buffer_count + instruction.literal);
    case Op::argument:
      fail<ValueError>("{} is a function. Only kernels can become SPIR-V.", kernel_.name);
    case Op::local_index: return local_index();
    case Op::group_index: {
      const Ref axes =
          built_in(spv::BuiltIn::WorkgroupId, module_.vector_type(module_.uint_type(), 3));
      return module_.compute(OpCompositeExtract, module_.uint_type(), {axes, instruction.literal});
    }

    case Op::load: return load(instruction);
    case Op::store: store(instruction); return 0;
    case Op::atomic: return atomic(instruction);

    case Op::variable: {
      const Ref variable = module_.local_variable(type_of(argument_type(instruction, 0)));
      module_.execute(OpStore, {variable, argument(instruction, 0)});
      return variable;
    }
    case Op::get: return module_.compute(OpLoad, type_of(instruction.type), arguments(instruction));
    case Op::set: module_.execute(OpStore, arguments(instruction)); return 0;

    case Op::if_begin:
    case Op::if_else:
    case Op::if_end:
    case Op::loop_begin:
    case Op::break_unless:
    case Op::loop_end:
    case Op::barrier: control_flow(instruction); return 0;

    case Op::subgroup_add:
    case Op::subgroup_shuffle_xor: return subgroup_operation(instruction);

    case Op::tile_zero:
    case Op::tile_load:
    case Op::tile_store:
    case Op::tile_mul_add: return tile_operation(instruction);
    case Op::tile_element: return tile_element(instruction);
    case Op::tile_join: return join_tile(instruction);

    default: return arithmetic(instruction);
  }
}

Ref Emitter::type_of(Type type) {
  switch (type) {
    case Type::none: return module_.type(OpTypeVoid);
    case Type::boolean: return module_.type(OpTypeBool);
    case Type::u32:
    case Type::i32: return module_.uint_type();
    case Type::i64: module_.require(Capability::Int64); return module_.uint_type(64);
    case Type::f32: return module_.float_type(32);
    case Type::f64: module_.require(Capability::Float64); return module_.float_type(64);
    case Type::words2: return module_.vector_type(module_.uint_type(), 2);
    case Type::words4: return module_.vector_type(module_.uint_type(), 4);
    default: return tile_type(type);
  }
}

Ref Emitter::constant(Type type, uint64_t bits) {
  const Ref result = type_of(type);
  switch (type) {
    case Type::boolean:
      return module_.constant(bits != 0 ? OpConstantTrue : OpConstantFalse, result);
    case Type::i64:
    case Type::f64: return module_.constant(OpConstant, result, {bits, bits >> 32});
    case Type::words2:
    case Type::words4: {
      Words parts{module_.uint(bits), module_.uint(bits >> 32)};
      if (type == Type::words4) parts.resize(4, module_.uint(0));
      return module_.constant(OpConstantComposite, result, parts);
    }
    default: return module_.constant(OpConstant, result, {bits});
  }
}

Ref Emitter::built_in(spv::BuiltIn name, Ref type) {
  Ref& variable = built_ins_[name];
  if (variable == 0) {
    variable = module_.global_variable(spv::StorageClass::Input, type);
    module_.decorate(variable, {spv::Decoration::BuiltIn, name});
  }
  return module_.compute(OpLoad, type, {variable});
}

Ref Emitter::local_index() {
  const Ref uint = module_.uint_type();
  if (kernel_.subgroup_size == 0) return built_in(spv::BuiltIn::LocalInvocationIndex, uint);
  // Vulkan does not promise that a subgroup is a run of LocalInvocationIndex.
  module_.require(Capability::GroupNonUniform);
  const Ref subgroup = built_in(spv::BuiltIn::SubgroupId, uint);
  const Ref lane = built_in(spv::BuiltIn::SubgroupLocalInvocationId, uint);
  const Ref first = module_.compute(OpIMul, uint, {subgroup, module_.uint(kernel_.subgroup_size)});
  return module_.compute(OpIAdd, uint, {first, lane});
}

Ref Emitter::subgroup_operation(const Instruction& instruction) {
  const Ref type = type_of(instruction.type);
  const Ref scope = module_.uint(spv::Scope::Subgroup);
  const Ref value = argument(instruction, 0);
  if (instruction.op == Op::subgroup_shuffle_xor) {
    module_.require(Capability::GroupNonUniformShuffle);
    return module_.compute(OpGroupNonUniformShuffleXor, type,
                           {scope, value, module_.uint(instruction.literal)});
  }
  module_.require(Capability::GroupNonUniformArithmetic);
  return module_.compute(
      instruction.type == Type::f32 ? OpGroupNonUniformFAdd : OpGroupNonUniformIAdd, type,
      {scope, spv::GroupOperation::Reduce, value});
}

Ref Emitter::argument(const Instruction& instruction, int index) const {
  return results_.at(instruction.args.at(index));
}

Type Emitter::argument_type(const Instruction& instruction, int index) const {
  return kernel_.code.at(instruction.args.at(index)).type;
}

Words Emitter::arguments(const Instruction& instruction) const {
  Words all;
  for (const Id id : instruction.args) {
    if (id != no_id) all.emplace_back(results_.at(id));
  }
  return all;
}

}  // namespace weft::lang::spirv
