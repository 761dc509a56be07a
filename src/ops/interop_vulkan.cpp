#include "backend/restrictions.h"
#include "backend/vulkan/device.h"
#include "core/format.h"
#include "ops/interop.h"
#include "weft/interop/vulkan.h"

namespace weft::vulkan {
namespace {

using backend::vulkan::SharedDevice;

SharedDevice& shared_device(std::string_view operation, const Device& device) {
  auto* shared = dynamic_cast<SharedDevice*>(&ops::backend_of(device));
  if (shared == nullptr) ops::fail_for_other_backend(operation, "Vulkan", device);
  return *shared;
}

}  // namespace

PFN_vkGetInstanceProcAddr loader() { return backend::vulkan::open_loader(); }

Handles handles(const Device& device) { return shared_device("handles", device).handles(); }

Device adopt(const Handles& handles, uint32_t api_version, const VkDeviceCreateInfo& created_with,
             const AdoptOptions& options) {
  backend::OpenOptions opening{.label = options.label,
                               .restrictions = backend::requested_restrictions()};
  if (options.memory_cap) opening.memory_cap = options.memory_cap;
  return Internals::adopt(backend::vulkan::open(
      backend::vulkan::adapter_of(handles, api_version, created_with), opening));
}

TimelinePoint submit(const Device& device) {
  return shared_device("submit", device).submit_queued();
}

void wait_for(const Device& device, TimelinePoint point) {
  if (point.semaphore == VK_NULL_HANDLE)
    fail<ValueError>("wait_for: the semaphore is null. Give a timeline semaphore.");
  shared_device("wait_for", device).wait_for(point);
}

Array wrap(const Device& device, const BufferInfo& buffer, VkDeviceSize offset, const Shape& shape,
           DType dtype) {
  SharedDevice& shared = shared_device("wrap", device);
  const auto borrow = [&](uint64_t bytes) { return shared.borrow(buffer, offset, bytes); };
  return ops::wrap_buffer("wrap", device, {buffer.size, offset, borrow}, shape, dtype);
}

ExposedBuffer expose(const Array& array) {
  SharedDevice& shared = shared_device("expose", array.device());
  ops::ExposedRange range = ops::expose_buffer("expose", array);
  ExposedBuffer exposed = shared.expose(*range.buffer, range.offset, range.bytes);
  exposed.owner = std::move(range.owner);
  return exposed;
}

}  // namespace weft::vulkan
