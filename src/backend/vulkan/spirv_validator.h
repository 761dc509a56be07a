#pragma once

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string_view>
#include <vector>

namespace weft::backend::vulkan {

/// What a device allows of a module. The defaults are the most that any does.
struct SpirvRules {
  uint32_t vulkan_minor_version = 4;
  bool scalar_layout = true;
  bool std430_uniforms = true;
  bool local_size_ids = true;
};

struct SpirvInstruction {
  spv::Op op = spv::Op::OpNop;
  std::span<uint32_t> operands;

  /// The string that starts at an operand.
  std::string_view text(size_t first) const {
    return reinterpret_cast<const char*>(operands.subspan(first).data());
  }
};

/// A user's module. Drivers crash on an invalid one, so it has passed SPIRV-Tools' validator.
class ValidSpirv {
 public:
  /// Throws ValueError with the validator's message, and DeviceError if there is no validator.
  explicit ValidSpirv(std::string_view bytes, const SpirvRules& rules = {});
  ValidSpirv(const ValidSpirv&) = delete;
  ValidSpirv& operator=(const ValidSpirv&) = delete;

  std::span<const uint32_t> words() const { return words_; }
  /// Their operands are parts of `words`.
  std::span<const SpirvInstruction> instructions() const { return instructions_; }

 private:
  std::vector<uint32_t> words_;
  std::vector<SpirvInstruction> instructions_;
};

}  // namespace weft::backend::vulkan
