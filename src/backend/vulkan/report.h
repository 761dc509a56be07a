#pragma once

#include <vector>

#include "backend/vulkan/api.h"

namespace weft::backend::vulkan {

/// What a physical device says of itself. The parts for extensions that it lacks are zero.
struct Report {
  bool has(std::string_view extension) const { return has_extension(extensions, extension); }

  /// The newest that both the device and the instance have.
  uint32_t api_version = 0;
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
  VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM arm_cores{};

  VkPhysicalDeviceFeatures features{};
  VkPhysicalDeviceVulkan11Features features_1_1{};
  VkPhysicalDeviceVulkan12Features features_1_2{};
  VkPhysicalDeviceVulkan13Features features_1_3{};
  VkPhysicalDeviceVulkan14Features features_1_4{};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_control{};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix_features{};
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{};
  VkPhysicalDevicePipelineRobustnessFeatures robust_pipelines{};
  /// As offered: a robust pipeline may use these without their being enabled.
  VkPhysicalDeviceRobustness2FeaturesEXT robustness2{};
};

/// Below Vulkan 1.2, only `api_version` and `properties` are filled in.
Report query(const Api& api, VkPhysicalDevice handle, uint32_t instance_version);

/// Replaces the features and extensions with those that a device was created with.
void keep_enabled(Report& report, const VkDeviceCreateInfo& created_with);

}  // namespace weft::backend::vulkan
