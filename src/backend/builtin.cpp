// The table of back ends.

#include "backend/cpu/device.h"
#include "backend/registry.h"

#ifdef WEFT_VULKAN
#include "backend/vulkan/vulkan.h"
#endif
#ifdef WEFT_WEBGPU
#include "backend/webgpu/webgpu.h"
#endif

namespace weft::backend {
namespace {

[[maybe_unused]] Backend left_out(std::string name, const char* note) {
  return {.name = std::move(name), .list = [note] { return DeviceList{.notes = {note}}; }};
}

}  // namespace

std::vector<Backend> builtin_backends() {
  return {
#ifdef WEFT_VULKAN
      {"vulkan", vulkan::list,
       [](size_t index, const OpenOptions& options) { return vulkan::open(index, options); }},
#else
      left_out("vulkan", "Vulkan: not in this build. Configure with -DWEFT_VULKAN=ON."),
#endif
#ifdef WEFT_WEBGPU
      {"webgpu", webgpu::list,
       [](size_t index, const OpenOptions& options) { return webgpu::open(index, options); }},
#else
      left_out("webgpu", "WebGPU: not in this build. Configure with -DWEFT_WEBGPU=ON."),
#endif
      {"cpu", [] { return DeviceList{.devices = {cpu::describe()}}; },
       [](size_t /*index*/, const OpenOptions& options) { return cpu::open(options); }},
  };
}

}  // namespace weft::backend
