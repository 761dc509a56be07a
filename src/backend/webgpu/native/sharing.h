#pragma once

// The parts of weft/interop/webgpu.h that need wgpu-native.

#include "backend/webgpu/device.h"
#include "weft/interop/webgpu.h"

namespace weft::backend::webgpu::native {

weft::webgpu::Handles handles(WebGpuDevice& device);

std::shared_ptr<WebGpuDevice> adopt(const weft::webgpu::Handles& handles,
                                    const weft::webgpu::AdoptOptions& options);

struct ForeignBuffer {
  GpuBuffer handle;
  uint64_t bytes = 0;
};

/// Adds a reference to an application's buffer. Throws ValueError unless kernels can read it from
/// `offset` on.
ForeignBuffer share_buffer(WebGpuDevice& device, WGPUBuffer buffer, uint64_t offset);

}  // namespace weft::backend::webgpu::native
