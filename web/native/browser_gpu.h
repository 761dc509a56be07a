#pragma once

#include <memory>

#include "backend/webgpu/gpu.h"
#include "native/bridge.h"

namespace weft::web {

/// WebGPU through the functions of src/webgpu/gpu.ts, by name. It never waits: `Gpu::wait` returns
/// at once, and an error comes out of the mappings that depend on the failed work.
std::unique_ptr<backend::webgpu::Gpu> browser_gpu(const Value& functions);

/// JavaScript's own object for a buffer.
const Value& js_buffer(const WGPUBufferImpl& buffer);

}  // namespace weft::web
