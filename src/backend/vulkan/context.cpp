#include "backend/vulkan/context.h"

#include <algorithm>

#include "backend/gpu_rules.h"
#include "backend/loss.h"
#include "backend/vulkan/capabilities.h"
#include "core/format.h"
#include "core/log.h"

namespace weft::backend::vulkan {
namespace {

/// What Weft's kernels use is enabled, and what raw shaders often do. Robust access may cost time,
/// so it holds for the whole device only where a single pipeline cannot ask for it.
VkDevice create_device(const Api& api, const Adapter& adapter, std::string_view device_name) {
  const Report& report = adapter.report;
  const lang::Features& features = adapter.capabilities.features;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.handles.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const bool has_robust_pipelines = report.robust_pipelines.pipelineRobustness == VK_TRUE;
  const VkPhysicalDeviceFeatures core{
      .robustBufferAccess = has_robust_pipelines ? VK_FALSE : report.features.robustBufferAccess,
      .shaderFloat64 = report.features.shaderFloat64,
      .shaderInt64 = report.features.shaderInt64,
      .shaderInt16 = report.features.shaderInt16};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue,
                          .pEnabledFeatures = &core};

  VkPhysicalDeviceVulkan11Features core_1_1{
      .sType = report.features_1_1.sType,
      .storageBuffer16BitAccess = report.features_1_1.storageBuffer16BitAccess,
      .uniformAndStorageBuffer16BitAccess = report.features_1_1.uniformAndStorageBuffer16BitAccess,
      .variablePointersStorageBuffer = report.features_1_1.variablePointersStorageBuffer,
      .variablePointers = report.features_1_1.variablePointers};
  VkPhysicalDeviceVulkan12Features core_1_2{
      .sType = report.features_1_2.sType,
      .storageBuffer8BitAccess = report.features_1_2.storageBuffer8BitAccess,
      .uniformAndStorageBuffer8BitAccess = report.features_1_2.uniformAndStorageBuffer8BitAccess,
      .shaderBufferInt64Atomics = report.features_1_2.shaderBufferInt64Atomics,
      .shaderSharedInt64Atomics = report.features_1_2.shaderSharedInt64Atomics,
      .shaderFloat16 = report.features_1_2.shaderFloat16,
      .shaderInt8 = report.features_1_2.shaderInt8,
      .scalarBlockLayout = report.features_1_2.scalarBlockLayout,
      .uniformBufferStandardLayout = report.features_1_2.uniformBufferStandardLayout,
      .shaderSubgroupExtendedTypes = report.features_1_2.shaderSubgroupExtendedTypes,
      .timelineSemaphore = VK_TRUE,
      .bufferDeviceAddress = VK_TRUE,
      .vulkanMemoryModel = has_memory_model(report),
      .vulkanMemoryModelDeviceScope = has_memory_model(report)};
  chain(info, core_1_1);
  chain(info, core_1_2);
  VkPhysicalDeviceMaintenance4Features local_size_ids{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, .maintenance4 = VK_TRUE};
  if (report.features_1_3.maintenance4) chain(info, local_size_ids);
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot_products{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
      .shaderIntegerDotProduct = VK_TRUE};
  if (report.features_1_3.shaderIntegerDotProduct) chain(info, dot_products);

  std::vector<const char*> extensions;
  for (const char* name : {"VK_KHR_portability_subset", VK_EXT_MEMORY_BUDGET_EXTENSION_NAME}) {
    if (report.has(name)) extensions.push_back(name);
  }
  const auto enable = [&](const char* extension, auto& its_features) {
    if (report.has(extension)) extensions.push_back(extension);  // else it is core
    chain(info, its_features);
  };
  auto subgroups = report.subgroup_control;
  if (features.subgroup_size != 0) enable(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, subgroups);
  auto matrices = report.matrix_features;
  matrices.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  if (!features.tiles.empty()) enable(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, matrices);
  auto bfloat16 = report.bfloat16;
  if (std::ranges::count(features.tiles, bf16, &lang::TileShape::input) > 0) {
    enable(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, bfloat16);
  }
  auto robust = report.robust_pipelines;
  if (has_robust_pipelines) enable(VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME, robust);
  auto float_atomics = report.float_atomics;
  if (float_atomics.shaderBufferFloat32AtomicAdd) {
    enable(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics);
  }
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();

  VkDevice device = VK_NULL_HANDLE;
  check(api.vkCreateDevice(adapter.handles.physical_device, &info, nullptr, &device), device_name,
        "open");
  return device;
}

}  // namespace

Context::Context(Adapter adapter)
    : adapter_(std::move(adapter)),
      name_(name_with_label(adapter_.info)),
      api_(adapter_.api),
      handles_(adapter_.handles) {
  if (!handles_.queue_mutex) handles_.queue_mutex = std::make_shared<std::mutex>();
  if (owns_device()) handles_.device = create_device(api_, adapter_, name_);
  api_.load_device_functions(device());
  if (owns_device()) {
    api_.vkGetDeviceQueue(device(), handles_.queue_family, 0, &handles_.queue);
    give_debug_name();
  }
}

Context::~Context() {
  if (owns_device()) api_.vkDestroyDevice(device(), nullptr);
  if (const std::string messages = take_validation_messages(); !messages.empty()) {
    log(LogLevel::warning, weft::format("{} failed validation as it closed:{}", name_, messages));
  }
}

void Context::give_debug_name() const {
  if (adapter_.info.label.empty() || !adapter_.own_instance->can_name_objects()) return;
  const VkDebugUtilsObjectNameInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
      .objectType = VK_OBJECT_TYPE_DEVICE,
      .objectHandle = reinterpret_cast<uintptr_t>(device()),
      .pObjectName = adapter_.info.label.c_str()};
  // Only debuggers read the name, so a failure is of no consequence.
  api_.vkSetDebugUtilsObjectNameEXT(device(), &info);
}

std::string Context::take_validation_messages() const {
  return adapter_.own_instance != nullptr ? adapter_.own_instance->take_validation_messages() : "";
}

void Context::lose(const char* cause) const {
  const char* none = nullptr;
  loss_.compare_exchange_strong(none, cause);
}

void Context::check(VkResult result, std::string_view action) const {
  // Calls may go on to succeed on a lost device, with results that mean nothing.
  if (result == VK_ERROR_DEVICE_LOST) lose("a driver reset or a faulty kernel");
  if (const std::string messages = take_validation_messages(); !messages.empty()) {
    fail<DeviceError>("{} failed validation by the time it came to {}:{}", name_, action, messages);
  }
  if (is_lost()) fail_lost(name_, action, loss_.load());
  vulkan::check(result, name_, action);
}

}  // namespace weft::backend::vulkan
