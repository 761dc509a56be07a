#pragma once

#include "backend/webgpu/gpu.h"
#include "backend/webgpu/native/api.h"

namespace weft::backend::webgpu::native {

/// Errors go to the device's error scopes, and the result must then not be submitted.
std::shared_ptr<WGPUCommandBufferImpl> encode(const Api& api, WGPUDevice device,
                                              std::span<const Command> commands);

}  // namespace weft::backend::webgpu::native
