#pragma once

// Kernels as WGSL. The entry point is "main", and all bindings are in group 0:
// - Buffer i is a storage buffer at binding i, read-only unless a Memory with that binding is
//   `written` or `atomic`. Its bound size is a multiple of 16 bytes. A buffer that the kernel does
//   not touch may be left undeclared, so the pipeline needs an explicit layout.
// - The params are a uniform buffer at binding `buffer_count`, of `uniform_bytes(kernel)`. Every
//   kernel has it. The words after the last param must be zero.

#include <cstdint>
#include <string>

#include "lang/ir.h"

namespace weft::lang::wgsl {

struct Dialect {
  /// Dawn requires `enable subgroups;`, and naga, which is wgpu's compiler, rejects it.
  enum class Compiler : uint8_t { naga, dawn };

  Compiler compiler = Compiler::naga;
};

/// The params and at least one word of zero, padded to 16 bytes. Modules use that word as a zero
/// that the compiler cannot know.
inline uint32_t uniform_bytes(const Kernel& kernel) { return (kernel.param_count / 4 + 1) * 16; }

/// Turns off the features that WGSL cannot express, and turns on those that every device has.
Features restrict_features(Features features);

/// The kernel must have been traced for restricted features. If `kernel.subgroup_size` is set, the
/// device must have subgroups of that size and no other.
std::string emit(const Kernel& kernel, const Dialect& dialect);

/// If the environment has WEFT_DUMP_WGSL=FOLDER, writes the kernel's module there, in Dawn's
/// dialect and named by its hash.
void dump_if_asked(const Kernel& kernel, Dialect dialect);

}  // namespace weft::lang::wgsl
