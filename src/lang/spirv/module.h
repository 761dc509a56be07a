#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace weft::lang::spirv {

/// A SPIR-V result id.
using Ref = uint32_t;

/// An operand: an id, a number or one of SPIR-V's enumerators.
struct Word {
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Word(T operand) : value(static_cast<uint32_t>(operand)) {}

  uint32_t value;
};
using Words = std::vector<Word>;

/// Builds a module with one compute entry point. Calls may come in any order: each instruction goes
/// to the section that the format wants it in.
class Module {
 public:
  Module();

  Ref new_id() { return next_id_++; }
  void require(spv::Capability capability) { capabilities_.insert(capability); }
  void require_extension(const std::string& name) { extensions_.insert(name); }
  void execution_mode(spv::ExecutionMode mode, const Words& operands);
  void decorate(Ref target, const Words& decoration);

  /// Equal types and equal constants are declared once.
  Ref type(spv::Op op, const Words& operands = {});
  Ref constant(spv::Op op, Ref type, const Words& operands = {});
  Ref uint_type(uint32_t bits = 32) { return type(spv::Op::OpTypeInt, {bits, 0}); }
  Ref float_type(uint32_t bits) { return type(spv::Op::OpTypeFloat, {bits}); }
  Ref vector_type(Ref element, uint32_t count);
  Ref pointer_type(spv::StorageClass storage, Ref pointee);
  Ref uint(Word value) { return constant(spv::Op::OpConstant, uint_type(), {value}); }

  /// An array with an explicit layout, of unknown length if `count` is 0. Never shared with an
  /// equal type, because workgroup memory must not have a layout.
  Ref strided_array_type(Ref element, uint32_t stride, uint32_t count = 0);
  /// A new interface block with one member.
  Ref block_type(Ref member, bool read_only = false);

  Ref global_variable(spv::StorageClass storage, Ref pointee);
  Ref local_variable(Ref pointee);

  // These append to the entry point's body.
  Ref compute(spv::Op op, Ref type, const Words& operands);
  /// An instruction of GLSL.std.450.
  Ref extended(uint32_t instruction, Ref type, const Words& operands);
  void execute(spv::Op op, const Words& operands = {});

  std::vector<uint32_t> assemble(spv::MemoryModel memory_model, std::string_view name) const;

 private:
  using Section = std::vector<uint32_t>;
  Ref declare_once(spv::Op op, const Words& before_id, const Words& after_id);

  Ref next_id_ = 1;
  Ref entry_point_ = new_id();
  Ref glsl_ = new_id();
  std::set<spv::Capability> capabilities_;
  std::set<std::string> extensions_;
  std::map<Section, Ref> declared_;
  Words interface_;
  Section modes_;
  Section decorations_;
  Section declarations_;
  Section function_head_;
  Section body_;
};

}  // namespace weft::lang::spirv
