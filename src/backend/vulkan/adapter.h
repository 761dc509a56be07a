#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"
#include "backend/vulkan/api.h"
#include "lang/spirv/spirv.h"

namespace weft::backend::vulkan {

/// What a physical device says of itself. The parts for extensions that it lacks are zero.
struct Report {
  bool has(std::string_view extension) const { return has_extension(extensions, extension); }

  std::vector<VkExtensionProperties> extensions;
  std::vector<VkQueueFamilyProperties> queue_families;
  std::vector<VkCooperativeMatrixPropertiesKHR> matrices;
  VkPhysicalDeviceMemoryProperties memory{};

  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceVulkan11Properties properties_1_1{};
  VkPhysicalDeviceVulkan12Properties properties_1_2{};
  VkPhysicalDeviceSubgroupSizeControlProperties subgroup_sizes{};
  VkPhysicalDeviceMaintenance4Properties maintenance4{};
  VkPhysicalDeviceShaderIntegerDotProductProperties dot_products{};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia_cores{};
  VkPhysicalDeviceShaderCoreProperties2AMD amd_cores{};

  VkPhysicalDeviceFeatures features{};
  VkPhysicalDeviceVulkan11Features features_1_1{};
  VkPhysicalDeviceVulkan12Features features_1_2{};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_control{};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix_features{};
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{};
};

/// A physical device that Weft can use.
struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  Report report;
  DeviceInfo info;
  Capabilities capabilities;
  lang::spirv::Target target;
  uint32_t queue_family = 0;
  /// The device works in the host's memory, so its buffers are mapped.
  bool shares_memory = false;
  /// The memory heaps that buffers go to.
  std::vector<uint32_t> heaps;
};

struct AdapterList {
  std::vector<Adapter> adapters;  ///< Best first; their ids count up in this order.
  std::vector<std::string> notes;
};

/// Throws DeviceError if Vulkan itself is missing.
AdapterList find_adapters();

/// Orders and numbers the adapters: by kind, then by memory.
void rank(std::vector<Adapter>& adapters);

}  // namespace weft::backend::vulkan
