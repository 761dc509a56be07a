#include "backend/vulkan/api.h"

#include <algorithm>

#include "core/format.h"

namespace weft::backend::vulkan {
namespace {

std::string_view explain(VkResult result) {
  switch (result) {
    case VK_ERROR_DEVICE_LOST:
      return "the GPU itself was lost. Use another device, or restart the program";
    case VK_ERROR_INITIALIZATION_FAILED:
      return "the driver failed to start. Check that it matches the loaded kernel module";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no driver is installed";
    case VK_ERROR_LAYER_NOT_PRESENT: return "a layer failed to load";
    case VK_ERROR_EXTENSION_NOT_PRESENT:
    case VK_ERROR_FEATURE_NOT_PRESENT: return "the driver lacks a feature. Update it";
    default: return "the driver refused. Update it, or use the device cpu";
  }
}

}  // namespace

#define WEFT_LOAD(name) name = reinterpret_cast<PFN_##name>(find(handle, #name));

void Api::load_global_functions() {
  const auto find = vkGetInstanceProcAddr;
  VkInstance handle = VK_NULL_HANDLE;
  WEFT_VULKAN_GLOBAL_FUNCTIONS(WEFT_LOAD)
}

void Api::load_instance_functions(VkInstance handle) {
  const auto find = vkGetInstanceProcAddr;
  WEFT_VULKAN_INSTANCE_FUNCTIONS(WEFT_LOAD)
}

void Api::load_device_functions(VkDevice handle) {
  const auto find = vkGetDeviceProcAddr;
  WEFT_VULKAN_DEVICE_FUNCTIONS(WEFT_LOAD)
}

bool is_out_of_memory(VkResult result) {
  return result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
         result == VK_ERROR_TOO_MANY_OBJECTS || result == VK_ERROR_MEMORY_MAP_FAILED ||
         result == VK_ERROR_OUT_OF_POOL_MEMORY || result == VK_ERROR_FRAGMENTED_POOL ||
         result == VK_ERROR_FRAGMENTATION;
}

void check(VkResult result, std::string_view who, std::string_view action) {
  if (result >= VK_SUCCESS) return;
  if (is_out_of_memory(result)) {
    fail<MemoryError>("{} could not {}: out of {} memory. Free some, or use another device.", who,
                      action, result == VK_ERROR_OUT_OF_HOST_MEMORY ? "host" : "device");
  }
  fail<DeviceError>("{} could not {} (VkResult {}): {}.", who, action, static_cast<int>(result),
                    explain(result));
}

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](const VkExtensionProperties& extension) {
    return extension.extensionName == name;
  });
}

}  // namespace weft::backend::vulkan
