#pragma once

#include "backend/webgpu/resources.h"

namespace weft::backend::webgpu {

/// Emits WGSL for the device that `info` describes, and compiles it.
std::vector<CompiledKernel> compile_kernels(Gpu& gpu, const DeviceInfo& info,
                                            std::span<const lang::Kernel* const> kernels);

}  // namespace weft::backend::webgpu
