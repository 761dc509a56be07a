#pragma once

// Kernels as SPIR-V 1.5 for Vulkan 1.2. The entry point is "main", and there are no descriptors.

#include <cstdint>
#include <vector>

#include "lang/ir.h"

namespace weft::lang::spirv {

/// The float controls that a device offers for one width. Modules ask for all that are offered.
struct FloatControls {
  uint32_t bits = 32;
  bool keeps_special_values = false;  ///< Signed zeros, infinities and NaNs.
  bool keeps_subnormals = false;
  bool rounds_to_even = false;
};

/// What a module depends on besides the Features that its kernel was traced for.
struct Target {
  uint32_t push_words = 32;  ///< Vulkan guarantees 128 bytes of push constants.
  std::vector<FloatControls> float_controls;
};

/// A dispatch's arguments are a list of words: two for each buffer's address (low, high), then the
/// params. The first `pushed` are push constants. The other `spilled` lie in a buffer, aligned and
/// padded to 16 bytes, whose address is pushed after them.
struct ArgumentLayout {
  uint32_t push_constant_words() const { return pushed + (spilled > 0 ? 2 : 0); }

  uint32_t pushed = 0;
  uint32_t spilled = 0;
};

ArgumentLayout layout_arguments(const Kernel& kernel, const Target& target);

/// If `kernel.subgroup_size` is set, the pipeline must have full subgroups of that size.
std::vector<uint32_t> emit(const Kernel& kernel, const Target& target);

}  // namespace weft::lang::spirv
