#pragma once

// Vulkan's functions, looked up at run time, and the helpers that every call needs.

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <memory>
#include <string_view>
#include <vector>

#define WEFT_VULKAN_GLOBAL_FUNCTIONS(X)     \
  X(vkCreateInstance)                       \
  X(vkEnumerateInstanceExtensionProperties) \
  X(vkEnumerateInstanceLayerProperties)     \
  X(vkEnumerateInstanceVersion)

#define WEFT_VULKAN_INSTANCE_FUNCTIONS(X)              \
  X(vkCreateDebugUtilsMessengerEXT)                    \
  X(vkCreateDevice)                                    \
  X(vkDestroyDevice)                                   \
  X(vkEnumerateDeviceExtensionProperties)              \
  X(vkEnumeratePhysicalDevices)                        \
  X(vkGetDeviceProcAddr)                               \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
  X(vkGetPhysicalDeviceFeatures2)                      \
  X(vkGetPhysicalDeviceMemoryProperties)               \
  X(vkGetPhysicalDeviceProperties)                     \
  X(vkGetPhysicalDeviceProperties2)                    \
  X(vkGetPhysicalDeviceQueueFamilyProperties)          \
  X(vkSetDebugUtilsObjectNameEXT)

#define WEFT_VULKAN_DEVICE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers)           \
  X(vkAllocateDescriptorSets)           \
  X(vkBeginCommandBuffer)               \
  X(vkCmdBindDescriptorSets)            \
  X(vkCmdBindPipeline)                  \
  X(vkCmdCopyBuffer)                    \
  X(vkCmdCopyBufferToImage)             \
  X(vkCmdCopyImage)                     \
  X(vkCmdDispatch)                      \
  X(vkCmdPipelineBarrier)               \
  X(vkCmdPushConstants)                 \
  X(vkCmdResetQueryPool)                \
  X(vkCmdUpdateBuffer)                  \
  X(vkCmdWriteTimestamp)                \
  X(vkCreateCommandPool)                \
  X(vkCreateComputePipelines)           \
  X(vkCreateDescriptorPool)             \
  X(vkCreateDescriptorSetLayout)        \
  X(vkCreatePipelineCache)              \
  X(vkCreatePipelineLayout)             \
  X(vkCreateQueryPool)                  \
  X(vkCreateSemaphore)                  \
  X(vkCreateShaderModule)               \
  X(vkDestroyCommandPool)               \
  X(vkDestroyDescriptorPool)            \
  X(vkDestroyDescriptorSetLayout)       \
  X(vkDestroyPipeline)                  \
  X(vkDestroyPipelineCache)             \
  X(vkDestroyPipelineLayout)            \
  X(vkDestroyQueryPool)                 \
  X(vkDestroySemaphore)                 \
  X(vkDestroyShaderModule)              \
  X(vkEndCommandBuffer)                 \
  X(vkGetBufferDeviceAddress)           \
  X(vkGetBufferMemoryRequirements)      \
  X(vkGetDeviceQueue)                   \
  X(vkGetPipelineCacheData)             \
  X(vkGetQueryPoolResults)              \
  X(vkGetSemaphoreCounterValue)         \
  X(vkQueueSubmit)                      \
  X(vkQueueWaitIdle)                    \
  X(vkResetCommandPool)                 \
  X(vkUpdateDescriptorSets)             \
  X(vkWaitSemaphores)

namespace weft::backend::vulkan {

/// A function that the loader or the driver lacks stays null.
struct Api {
  void load_global_functions();
  void load_instance_functions(VkInstance instance);
  void load_device_functions(VkDevice device);

  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
#define WEFT_DECLARE(name) PFN_##name name = nullptr;
  WEFT_VULKAN_GLOBAL_FUNCTIONS(WEFT_DECLARE)
  WEFT_VULKAN_INSTANCE_FUNCTIONS(WEFT_DECLARE)
  WEFT_VULKAN_DEVICE_FUNCTIONS(WEFT_DECLARE)
#undef WEFT_DECLARE
};

/// Throws MemoryError or DeviceError if `result` is an error. `action` completes "could not ...".
void check(VkResult result, std::string_view who, std::string_view action);

bool is_out_of_memory(VkResult result);

bool has_extension(const std::vector<VkExtensionProperties>& extensions, std::string_view name);

/// Runs one of Vulkan's two-step enumerations, `query(&count, items)`, again if the list has grown
/// between the steps.
template <class T, class Query>
std::vector<T> enumerate(std::string_view action, Query query, const T& blank = {}) {
  while (true) {
    uint32_t count = 0;
    check(query(&count, nullptr), "Vulkan", action);
    if (count == 0) return {};
    std::vector<T> items(count, blank);
    const VkResult result = query(&count, items.data());
    check(result, "Vulkan", action);
    items.resize(count, blank);
    if (result != VK_INCOMPLETE) return items;
  }
}

/// Puts `extension` on the pNext chain of `head`.
template <class Head, class Extension>
void chain(Head& head, Extension& extension) {
  extension.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &extension;
}

/// The first structure of `type` on a pNext chain, or null.
template <class T>
const T* find_in_chain(const void* next, VkStructureType type) {
  const auto* link = static_cast<const VkBaseInStructure*>(next);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const T*>(link);
}

/// An object of a device, destroyed with its last copy.
template <class Handle>
using Owned = std::shared_ptr<const Handle>;

}  // namespace weft::backend::vulkan
