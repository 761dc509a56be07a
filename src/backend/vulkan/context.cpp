#include "backend/vulkan/context.h"

#include <algorithm>

#include "backend/gpu_rules.h"
#include "core/format.h"
#include "core/log.h"

namespace weft::backend::vulkan {
namespace {

/// Only what Weft's kernels use is enabled: some features, such as robust access, cost time.
VkDevice create_device(const Api& api, const Adapter& adapter, std::string_view device_name) {
  const Report& report = adapter.report;
  const lang::Features& features = adapter.capabilities.features;
  const VkBool32 has_tiles = features.tiles.empty() ? VK_FALSE : VK_TRUE;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.handles.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkPhysicalDeviceFeatures core{.shaderFloat64 = report.features.shaderFloat64,
                                      .shaderInt64 = report.features.shaderInt64,
                                      .shaderInt16 = report.features.shaderInt16};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue,
                          .pEnabledFeatures = &core};

  VkPhysicalDeviceVulkan11Features core_1_1{
      .sType = report.features_1_1.sType,
      .storageBuffer16BitAccess = report.features_1_1.storageBuffer16BitAccess};
  VkPhysicalDeviceVulkan12Features core_1_2{
      .sType = report.features_1_2.sType,
      .storageBuffer8BitAccess = report.features_1_2.storageBuffer8BitAccess,
      .shaderFloat16 = report.features_1_2.shaderFloat16,
      .shaderInt8 = report.features_1_2.shaderInt8,
      .timelineSemaphore = VK_TRUE,
      .bufferDeviceAddress = VK_TRUE,
      .vulkanMemoryModel = has_tiles,
      .vulkanMemoryModelDeviceScope = has_tiles};
  chain(info, core_1_1);
  chain(info, core_1_2);

  std::vector<const char*> extensions;
  for (const char* name : {"VK_KHR_portability_subset", VK_EXT_MEMORY_BUDGET_EXTENSION_NAME}) {
    if (report.has(name)) extensions.push_back(name);
  }
  const auto enable = [&](const char* extension, auto& its_features) {
    extensions.push_back(extension);
    chain(info, its_features);
  };
  auto subgroups = report.subgroup_control;
  if (features.subgroup_size != 0) enable(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, subgroups);
  auto matrices = report.matrix_features;
  matrices.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  if (has_tiles) enable(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, matrices);
  auto bfloat16 = report.bfloat16;
  if (std::ranges::count(features.tiles, bf16, &lang::TileShape::input) > 0) {
    enable(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, bfloat16);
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

void Context::check(VkResult result, std::string_view action) const {
  // Calls may go on to succeed on a lost device, with results that mean nothing.
  if (result == VK_ERROR_DEVICE_LOST) lost_ = true;
  if (const std::string messages = take_validation_messages(); !messages.empty()) {
    fail<DeviceError>("{} failed validation by the time it came to {}:{}", name_, action, messages);
  }
  vulkan::check(lost_ ? VK_ERROR_DEVICE_LOST : result, name_, action);
}

}  // namespace weft::backend::vulkan
