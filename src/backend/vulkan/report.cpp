#include "backend/vulkan/report.h"

#include <algorithm>
#include <span>

namespace weft::backend::vulkan {
namespace {

template <class Head, class Part>
void ask_for(Head& head, Part& part, VkStructureType type, bool offered = true) {
  part.sType = type;
  if (offered) chain(head, part);
}

/// A driver need not list an extension that has become core.
bool has_as_in_1_3(const Report& report, std::string_view extension) {
  return report.api_version >= VK_API_VERSION_1_3 || report.has(extension);
}

void query_properties(const Api& api, VkPhysicalDevice handle, Report& report) {
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  ask_for(all, report.properties_1_1, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  ask_for(all, report.properties_1_2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  ask_for(all, report.subgroup_sizes,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
          has_as_in_1_3(report, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
  ask_for(all, report.maintenance4, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
          has_as_in_1_3(report, VK_KHR_MAINTENANCE_4_EXTENSION_NAME));
  ask_for(all, report.dot_products,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES,
          has_as_in_1_3(report, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME));
  ask_for(all, report.nvidia_cores,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV,
          report.has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME));
  ask_for(all, report.amd_cores, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD,
          report.has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME));
  ask_for(all, report.arm_cores,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM,
          report.has(VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME));
  api.vkGetPhysicalDeviceProperties2(handle, &all);
}

void query_features(const Api& api, VkPhysicalDevice handle, Report& report) {
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  ask_for(all, report.features_1_1, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  ask_for(all, report.features_1_2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  ask_for(all, report.features_1_3, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
          report.api_version >= VK_API_VERSION_1_3);
  ask_for(all, report.features_1_4, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_4_FEATURES,
          report.api_version >= VK_API_VERSION_1_4);
  ask_for(all, report.subgroup_control,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
          has_as_in_1_3(report, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
  ask_for(all, report.matrix_features,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
          report.has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME));
  ask_for(all, report.bfloat16, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR,
          report.has(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME));
  ask_for(all, report.float_atomics,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
          report.has(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME));
  ask_for(all, report.robust_pipelines,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES,
          report.has(VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME));
  ask_for(all, report.robustness2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT,
          report.has(VK_EXT_ROBUSTNESS_2_EXTENSION_NAME));
  api.vkGetPhysicalDeviceFeatures2(handle, &all);
  report.features = all.features;
}

/// Copies the structure of `part`'s type from the chain, or clears `part` if there is none.
template <class Part>
void take_enabled(Part& part, const void* next, bool allowed = true) {
  const Part* given = allowed ? find_in_chain<Part>(next, part.sType) : nullptr;
  part = given != nullptr ? *given : Part{.sType = part.sType};
  part.pNext = nullptr;
}

/// Features that became core can also be enabled through the structures of their extensions.
void add_promoted_features(Report& report, const void* next) {
  const auto given = [next]<class Part>(Part part) {
    take_enabled(part, next);
    return part;
  };
  const auto addresses = given(VkPhysicalDeviceBufferDeviceAddressFeatures{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES});
  const auto timelines = given(VkPhysicalDeviceTimelineSemaphoreFeatures{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES});
  const auto shorts = given(VkPhysicalDevice16BitStorageFeatures{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES});
  const auto bytes = given(
      VkPhysicalDevice8BitStorageFeatures{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES});
  const auto narrow = given(VkPhysicalDeviceShaderFloat16Int8Features{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES});
  const auto model = given(VkPhysicalDeviceVulkanMemoryModelFeatures{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES});

  report.features_1_1.storageBuffer16BitAccess |= shorts.storageBuffer16BitAccess;
  VkPhysicalDeviceVulkan12Features& core = report.features_1_2;
  core.bufferDeviceAddress |= addresses.bufferDeviceAddress;
  core.timelineSemaphore |= timelines.timelineSemaphore;
  core.storageBuffer8BitAccess |= bytes.storageBuffer8BitAccess;
  core.shaderFloat16 |= narrow.shaderFloat16;
  core.shaderInt8 |= narrow.shaderInt8;
  core.vulkanMemoryModel |= model.vulkanMemoryModel;
  core.vulkanMemoryModelDeviceScope |= model.vulkanMemoryModelDeviceScope;
  report.subgroup_control.subgroupSizeControl |= report.features_1_3.subgroupSizeControl;
  report.subgroup_control.computeFullSubgroups |= report.features_1_3.computeFullSubgroups;
}

}  // namespace

Report query(const Api& api, VkPhysicalDevice handle, uint32_t instance_version) {
  Report report;
  api.vkGetPhysicalDeviceProperties(handle, &report.properties);
  report.api_version = std::min(report.properties.apiVersion, instance_version);
  if (report.api_version < VK_API_VERSION_1_2) return report;

  report.extensions =
      enumerate<VkExtensionProperties>("list extensions", [&](uint32_t* count, auto items) {
        return api.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
      });
  report.queue_families =
      enumerate<VkQueueFamilyProperties>("list queues", [&](uint32_t* count, auto items) {
        api.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
        return VK_SUCCESS;
      });
  api.vkGetPhysicalDeviceMemoryProperties(handle, &report.memory);
  query_properties(api, handle, report);
  query_features(api, handle, report);

  const auto list_matrices = api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  if (report.matrix_features.cooperativeMatrix && list_matrices != nullptr) {
    report.matrices = enumerate<VkCooperativeMatrixPropertiesKHR>(
        "list matrix tiles",
        [&](uint32_t* count, auto items) { return list_matrices(handle, count, items); },
        {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  }
  return report;
}

void keep_enabled(Report& report, const VkDeviceCreateInfo& created_with) {
  const std::span names(created_with.ppEnabledExtensionNames, created_with.enabledExtensionCount);
  std::erase_if(report.extensions, [&](const VkExtensionProperties& offered) {
    return std::ranges::find(names, std::string_view(offered.extensionName)) == names.end();
  });

  const void* next = created_with.pNext;
  VkPhysicalDeviceFeatures2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  take_enabled(core, next);
  report.features =
      created_with.pEnabledFeatures != nullptr ? *created_with.pEnabledFeatures : core.features;
  const bool has_1_3 = report.api_version >= VK_API_VERSION_1_3;
  take_enabled(report.features_1_1, next);
  take_enabled(report.features_1_2, next);
  take_enabled(report.features_1_3, next, has_1_3);
  take_enabled(report.features_1_4, next, report.api_version >= VK_API_VERSION_1_4);
  take_enabled(report.subgroup_control, next,
               has_as_in_1_3(report, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
  take_enabled(report.matrix_features, next, report.has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME));
  take_enabled(report.bfloat16, next, report.has(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME));
  take_enabled(report.float_atomics, next, report.has(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME));
  take_enabled(report.robust_pipelines, next,
               report.has(VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME));
  report.robust_pipelines.pipelineRobustness |= report.features_1_4.pipelineRobustness;
  add_promoted_features(report, next);
  if (!report.matrix_features.cooperativeMatrix) report.matrices.clear();
}

}  // namespace weft::backend::vulkan
