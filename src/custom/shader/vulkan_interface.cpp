// Finds the interface of a SPIR-V module. It is valid, so its operands are there and make sense.

#include <algorithm>
#include <map>
#include <tuple>

#include "backend/vulkan/spirv_validator.h"
#include "core/format.h"
#include "core/rounding.h"
#include "custom/shader/interface.h"

namespace weft::custom::shader {
namespace {

using backend::vulkan::SpirvInstruction;
using spv::Decoration;
using spv::StorageClass;
using enum spv::Op;

std::optional<DType> spirv_scalar(const SpirvInstruction& type) {
  const uint32_t bits = type.operands[1];
  if (type.op == OpTypeFloat) {
    if (type.operands.size() > 2) return bits == 16 ? std::optional(bf16) : std::nullopt;
    if (bits == 16) return f16;
    return bits == 32 ? f32 : f64;
  }
  const bool is_signed = type.operands[2] != 0;
  if (bits == 8) return is_signed ? i8 : u8;
  if (bits == 32) return is_signed ? i32 : u32;
  return bits == 64 ? std::optional(i64) : std::nullopt;
}

std::optional<uint32_t> fold_specialized(spv::Op op, uint32_t a, uint32_t b) {
  switch (op) {
    case OpIAdd: return a + b;
    case OpISub: return a - b;
    case OpIMul: return a * b;
    case OpUDiv:
    case OpSDiv: return b != 0 ? std::optional(a / b) : std::nullopt;
    case OpShiftLeftLogical: return a << b % 32;
    case OpShiftRightLogical:
    case OpShiftRightArithmetic: return a >> b % 32;
    default: return std::nullopt;
  }
}

class SpirvReader {
 public:
  explicit SpirvReader(std::string_view bytes) : module_(bytes) {
    for (const SpirvInstruction& instruction : module_.instructions()) note(instruction);
  }

  Interface read(std::string_view entry_point) {
    const size_t chosen = choose_entry_point(entry_names_, entry_point);
    interface_.entry_point = entry_names_[chosen];
    interface_.group_size = group_size_of(entry_functions_[chosen]);
    for (const SpirvInstruction* variable : variables_) read_variable(*variable);
    for (const SpirvInstruction* variable : variables_) flatten(variable->operands[1]);
    const auto bytes = std::as_bytes(module_.words());
    interface_.code.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return std::move(interface_);
  }

 private:
  static constexpr uint32_t whole = UINT32_MAX;  ///< In place of a member's index.
  static constexpr int max_depth = 64;

  /// A structure's member says how the matrices within it are stored.
  struct MatrixOrder {
    uint32_t stride = 0;
    bool by_rows = false;
  };

  void note(const SpirvInstruction& instruction) {
    const std::span<uint32_t> words = instruction.operands;
    switch (instruction.op) {
      case OpEntryPoint:
        if (spv::ExecutionModel{words[0]} != spv::ExecutionModel::GLCompute) break;
        entry_functions_.push_back(words[1]);
        entry_names_.emplace_back(instruction.text(2));
        break;
      case OpExecutionMode:
      case OpExecutionModeId: modes_.push_back(&instruction); break;
      case OpName: names_[words[0]] = instruction.text(1); break;
      case OpDecorate: decorations_[{words[0], whole, Decoration{words[1]}}] = &words.back(); break;
      case OpMemberDecorate:
        decorations_[{words[0], words[1], Decoration{words[2]}}] = &words.back();
        break;
      case OpDecorationGroup: fail<ValueError>("it has decoration groups, which are obsolete.");
      case OpVariable: variables_.push_back(&instruction); break;
      case OpConstant:
      case OpSpecConstant: integers_[words[1]] = words[2]; break;
      case OpConstantComposite:
      case OpSpecConstantComposite: definitions_[words[1]] = &instruction; break;
      case OpSpecConstantOp: note_specialized(words); break;
      default:
        if (instruction.op >= OpTypeVoid && instruction.op <= OpTypePointer) {
          definitions_[words[0]] = &instruction;
        }
    }
  }

  /// Specialization constants keep their defaults.
  void note_specialized(std::span<const uint32_t> words) {
    if (words.size() != 5) return;
    std::optional<uint32_t> value;
    if (spv::Op{words[2]} != OpCompositeExtract) {
      if (integers_.contains(words[3]) && integers_.contains(words[4])) {
        value = fold_specialized(spv::Op{words[2]}, integers_[words[3]], integers_[words[4]]);
      }
    } else if (const auto parts = definition(words[3]).operands; words[4] < parts.size() - 2) {
      value = integer(parts[2 + words[4]]);
    }
    if (value) integers_[words[1]] = *value;
  }

  /// Its last operand; null if it is absent.
  uint32_t* find(Decoration decoration, uint32_t id, uint32_t member = whole) const {
    const auto found = decorations_.find({id, member, decoration});
    return found != decorations_.end() ? found->second : nullptr;
  }

  uint32_t value_of(Decoration decoration, uint32_t id, uint32_t member = whole) const {
    const uint32_t* value = find(decoration, id, member);
    return value != nullptr ? *value : 0;
  }

  const SpirvInstruction& definition(uint32_t id) const {
    if (const auto found = definitions_.find(id); found != definitions_.end())
      return *found->second;
    fail<ValueError>("its interface depends on %{}, of a kind that Weft does not read.", id);
  }

  uint32_t integer(uint32_t id) const {
    if (const auto found = integers_.find(id); found != integers_.end()) return found->second;
    fail<ValueError>(
        "the size %{} cannot be worked out. Fix it with spirv-opt --freeze-spec-const -O.", id);
  }

  std::array<uint32_t, 3> three_integers(std::span<const uint32_t> ids) const {
    return {integer(ids[0]), integer(ids[1]), integer(ids[2])};
  }

  std::array<uint32_t, 3> group_size_of(uint32_t function) const {
    for (const auto& [key, value] : decorations_) {
      if (std::get<Decoration>(key) == Decoration::BuiltIn &&
          spv::BuiltIn{*value} == spv::BuiltIn::WorkgroupSize) {
        return three_integers(definition(std::get<0>(key)).operands.last(3));
      }
    }
    for (const SpirvInstruction* mode : modes_) {
      const std::span<const uint32_t> words = mode->operands;
      if (words[0] != function) continue;
      const spv::ExecutionMode which{words[1]};
      if (which == spv::ExecutionMode::LocalSize) return {words[2], words[3], words[4]};
      if (which == spv::ExecutionMode::LocalSizeId) return three_integers(words.last(3));
    }
    fail<ValueError>("it has no local size. Give it one.");
  }

  const Layout& layout(uint32_t type, MatrixOrder order, int depth) {
    if (depth > max_depth) fail<ValueError>("its types are nested too deeply.");
    const std::tuple key(type, order.stride, order.by_rows);
    if (!layouts_.contains(key)) layouts_[key] = new_layout(definition(type), order, depth + 1);
    fields_.add(layouts_[key]);
    return layouts_[key];
  }

  Layout new_layout(const SpirvInstruction& type, MatrixOrder order, int depth) {
    const std::span<const uint32_t> words = type.operands;
    switch (type.op) {
      case OpTypeBool: return Layout::scalar(u32, 4);
      case OpTypeInt:
      case OpTypeFloat: return Layout::scalar(spirv_scalar(type), words[1] / 8);
      case OpTypeVector: {
        const Layout& component = layout(words[1], {}, depth);
        return component.repeated(words[2], component.bytes);
      }
      case OpTypeMatrix: return matrix_layout(layout(words[1], {}, depth), words[2], order);
      case OpTypeArray:
      case OpTypeRuntimeArray: {
        const Layout& element = layout(words[1], order, depth);
        const uint64_t stride = value_of(Decoration::ArrayStride, words[0]);
        return element.repeated(
            type.op == OpTypeArray ? std::optional<uint64_t>(integer(words[2])) : std::nullopt,
            stride != 0 ? stride : element.bytes);
      }
      case OpTypeStruct: return structure_layout(words[0], words.subspan(1), depth);
      default: fail<ValueError>("a buffer holds a pointer or a handle, which Weft cannot pass.");
    }
  }

  /// Its fields go column by column, however it is stored.
  static Layout matrix_layout(const Layout& column, uint32_t columns, MatrixOrder order) {
    if (!order.by_rows)
      return column.repeated(columns, std::max<uint64_t>(order.stride, column.bytes));
    const Layout scalar = Layout::scalar(column.dtype, column.alignment);
    Layout matrix;
    for (uint64_t i = 0; i < columns; ++i) {
      for (uint64_t row = 0; row < column.fields.size(); ++row) {
        matrix.place(scalar, row * order.stride + i * scalar.bytes);
      }
    }
    return matrix;
  }

  Layout structure_layout(uint32_t id, std::span<const uint32_t> members, int depth) {
    Layout structure;
    for (uint32_t member = 0; member < members.size(); ++member) {
      const MatrixOrder order{value_of(Decoration::MatrixStride, id, member),
                              find(Decoration::RowMajor, id, member) != nullptr};
      const Layout& part = layout(members[member], order, depth);
      const uint32_t* offset = find(Decoration::Offset, id, member);
      structure.place(part,
                      offset != nullptr ? *offset : round_up(structure.bytes, part.alignment));
    }
    return structure;
  }

  /// A block without a variable's name goes by that of its type.
  std::string name_of(uint32_t variable, uint32_t type) {
    const std::string_view name = names_[variable].empty() ? names_[type] : names_[variable];
    const bool is_text = std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
    if (!name.empty() && is_text) return std::string(name);
    const uint32_t* number = find(Decoration::Binding, variable);
    return number != nullptr ? weft::format("binding {}", *number) : "push constants";
  }

  Kind kind_of(StorageClass storage, uint32_t variable, const SpirvInstruction& block) const {
    const uint32_t type = block.operands[0];
    if (storage == StorageClass::PushConstant) return Kind::push_constants;
    if (storage == StorageClass::Uniform && !find(Decoration::BufferBlock, type))
      return Kind::uniform;
    if (find(Decoration::NonWritable, variable)) return Kind::read;
    for (uint32_t member = 0; member + 1 < block.operands.size(); ++member) {
      if (!find(Decoration::NonWritable, type, member)) return Kind::read_write;
    }
    return Kind::read;
  }

  void read_variable(const SpirvInstruction& variable) {
    using enum StorageClass;
    const StorageClass storage{variable.operands[2]};
    if (storage == Function || storage == Private || storage == Input || storage == Output) return;
    const uint32_t id = variable.operands[1];
    const uint32_t type = definition(variable.operands[0]).operands[2];
    if (storage == Workgroup) {
      interface_.shared_bytes += layout(type, {}, 0).bytes;
      return;
    }
    const bool is_buffer =
        storage == Uniform || storage == StorageBuffer || storage == PushConstant;
    if (!is_buffer || definition(type).op != OpTypeStruct) {
      fail<ValueError>(
          "'{}' is not a single buffer. Weft binds no images, samplers or arrays of buffers.",
          name_of(id, type));
    }
    Binding binding{.name = name_of(id, type),
                    .kind = kind_of(storage, id, definition(type)),
                    .group = value_of(Decoration::DescriptorSet, id),
                    .number = value_of(Decoration::Binding, id),
                    .layout = layout(type, {}, 0)};
    binding.layout.alignment = 1;  // Unlike WGSL, SPIR-V asks for no padding at the end.
    interface_.add(std::move(binding));
  }

  void flatten(uint32_t variable) {
    uint32_t* group = find(Decoration::DescriptorSet, variable);
    uint32_t* number = find(Decoration::Binding, variable);
    if (group == nullptr || number == nullptr) return;
    *number = interface_.flat_number(*group, *number);
    *group = 0;
  }

  backend::vulkan::ValidSpirv module_;
  std::vector<std::string> entry_names_;
  std::vector<uint32_t> entry_functions_;
  std::vector<const SpirvInstruction*> modes_;
  std::vector<const SpirvInstruction*> variables_;
  std::map<uint32_t, std::string_view> names_;
  std::map<uint32_t, const SpirvInstruction*> definitions_;  ///< Of types and composite constants.
  std::map<uint32_t, uint32_t> integers_;
  std::map<std::tuple<uint32_t, uint32_t, Decoration>, uint32_t*> decorations_;
  std::map<std::tuple<uint32_t, uint32_t, bool>, Layout> layouts_;
  FieldCount fields_;
  Interface interface_;
};

}  // namespace

Interface read_spirv(std::string_view module, std::string_view entry_point) {
  return SpirvReader(module).read(entry_point);
}

}  // namespace weft::custom::shader
