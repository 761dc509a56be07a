#include "backend/webgpu/native/sharing.h"
#include "ops/interop.h"
#include "weft/interop/webgpu.h"

namespace weft::webgpu {
namespace {

namespace native = backend::webgpu::native;
using backend::webgpu::WebGpuDevice;

WebGpuDevice& webgpu_device(std::string_view operation, const Device& device) {
  auto* own = dynamic_cast<WebGpuDevice*>(&ops::backend_of(device));
  if (own == nullptr) ops::fail_for_other_backend(operation, "WebGPU", device);
  return *own;
}

}  // namespace

Handles handles(const Device& device) { return native::handles(webgpu_device("handles", device)); }

Device adopt(const Handles& handles, const AdoptOptions& options) {
  return Internals::adopt(native::adopt(handles, options));
}

Array wrap(const Device& device, WGPUBuffer buffer, uint64_t offset, const Shape& shape,
           DType dtype) {
  WebGpuDevice& own = webgpu_device("wrap", device);
  const native::ForeignBuffer foreign = native::share_buffer(own, buffer, offset);
  const auto borrow = [&](uint64_t bytes) { return own.borrow(foreign.handle, offset, bytes); };
  return ops::wrap_buffer("wrap", device, {foreign.bytes, offset, borrow}, shape, dtype);
}

ExposedBuffer expose(const Array& array) {
  webgpu_device("expose", array.device());
  ops::ExposedRange exposed = ops::expose_buffer("expose", array);
  const auto& range = backend::webgpu::WebGpuBuffer::range_of(*exposed.buffer);
  return {range.buffer(), range.offset() + exposed.offset, exposed.bytes, std::move(exposed.owner)};
}

}  // namespace weft::webgpu
