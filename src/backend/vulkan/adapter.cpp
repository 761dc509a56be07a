#include "backend/vulkan/adapter.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "backend/vulkan/capabilities.h"
#include "backend/vulkan/instance.h"
#include "core/format.h"

namespace weft::backend::vulkan {
namespace {

template <class Head, class Part>
void ask_for(Head& head, Part& part, VkStructureType type, bool offered = true) {
  part.sType = type;
  if (offered) chain(head, part);
}

void query_properties(const Api& api, VkPhysicalDevice handle, Report& report) {
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  ask_for(all, report.properties_1_1, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  ask_for(all, report.properties_1_2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  ask_for(all, report.subgroup_sizes,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
          report.has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
  ask_for(all, report.maintenance4, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
          report.has(VK_KHR_MAINTENANCE_4_EXTENSION_NAME));
  ask_for(all, report.dot_products,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES,
          report.has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME));
  ask_for(all, report.nvidia_cores,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV,
          report.has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME));
  ask_for(all, report.amd_cores, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD,
          report.has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME));
  api.vkGetPhysicalDeviceProperties2(handle, &all);
}

void query_features(const Api& api, VkPhysicalDevice handle, Report& report) {
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  ask_for(all, report.features_1_1, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  ask_for(all, report.features_1_2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  ask_for(all, report.subgroup_control,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
          report.has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
  ask_for(all, report.matrix_features,
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
          report.has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME));
  ask_for(all, report.bfloat16, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR,
          report.has(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME));
  api.vkGetPhysicalDeviceFeatures2(handle, &all);
  report.features = all.features;
}

Report query(const Api& api, VkPhysicalDevice handle) {
  Report report;
  api.vkGetPhysicalDeviceProperties(handle, &report.properties);
  if (report.properties.apiVersion < VK_API_VERSION_1_2) return report;

  report.extensions = enumerate<VkExtensionProperties>([&](uint32_t* count, auto items) {
    api.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
  });
  report.queue_families = enumerate<VkQueueFamilyProperties>([&](uint32_t* count, auto items) {
    api.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
  });
  api.vkGetPhysicalDeviceMemoryProperties(handle, &report.memory);
  query_properties(api, handle, report);
  query_features(api, handle, report);

  const auto list_matrices = api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  if (report.matrix_features.cooperativeMatrix && list_matrices != nullptr) {
    report.matrices = enumerate<VkCooperativeMatrixPropertiesKHR>(
        [&](uint32_t* count, auto items) { list_matrices(handle, count, items); },
        {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  }
  return report;
}

/// A family without graphics is preferred: long kernels there do not hold up the display.
std::optional<uint32_t> compute_queue_family(const Report& report) {
  std::optional<uint32_t> found;
  for (uint32_t i = 0; i < report.queue_families.size(); ++i) {
    const VkQueueFamilyProperties& family = report.queue_families[i];
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    if ((family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 && family.timestampValidBits > 0) return i;
    if (!found) found = i;
  }
  return found;
}

/// Empty if the device has all that Weft needs.
std::string_view missing_requirement(const Report& report) {
  if (report.properties.apiVersion < VK_API_VERSION_1_2) return "Vulkan 1.2";
  if (!report.features_1_2.bufferDeviceAddress) return "buffer device addresses";
  if (!report.features_1_2.timelineSemaphore) return "timeline semaphores";
  if (!compute_queue_family(report)) return "a compute queue";
  return {};
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return DeviceKind::discrete_gpu;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return DeviceKind::integrated_gpu;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return DeviceKind::software_gpu;
    default: return DeviceKind::virtual_gpu;
  }
}

/// All of them if memory is shared. Else the largest on the device: others are windows into it.
std::vector<uint32_t> heaps_for_buffers(const VkPhysicalDeviceMemoryProperties& memory,
                                        bool shared) {
  std::vector<uint32_t> heaps(memory.memoryHeapCount);
  std::iota(heaps.begin(), heaps.end(), 0);
  if (shared) return heaps;
  return {std::ranges::max(heaps, {}, [&](uint32_t index) {
    const VkMemoryHeap& heap = memory.memoryHeaps[index];
    return (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 ? heap.size : 0;
  })};
}

Adapter make_adapter(VkPhysicalDevice handle, const Report& report) {
  Adapter adapter{.handle = handle,
                  .report = report,
                  .capabilities = capabilities_of(report),
                  .target = target_of(report),
                  .queue_family = compute_queue_family(report).value()};
  const DeviceKind kind = kind_of(report.properties.deviceType);
  adapter.shares_memory = kind == DeviceKind::integrated_gpu || kind == DeviceKind::software_gpu;
  adapter.info = {.name = report.properties.deviceName,
                  .kind = kind,
                  .driver = format("{} {}", report.properties_1_2.driverName,
                                   report.properties_1_2.driverInfo)};
  adapter.heaps = heaps_for_buffers(report.memory, adapter.shares_memory);
  for (const uint32_t heap : adapter.heaps) {
    adapter.info.memory_bytes =
        adapter.info.memory_bytes.value_or(0) + report.memory.memoryHeaps[heap].size;
  }
  return adapter;
}

}  // namespace

void rank(std::vector<Adapter>& adapters) {
  std::ranges::stable_sort(adapters, [](const Adapter& a, const Adapter& b) {
    if (a.info.kind != b.info.kind) return a.info.kind < b.info.kind;
    return a.info.memory_bytes > b.info.memory_bytes;
  });
  for (size_t i = 0; i < adapters.size(); ++i) adapters[i].info.id = format("vulkan:{}", i);
}

AdapterList find_adapters() {
  const Instance& instance = Instance::get();
  const Api& api = instance.api();
  const auto handles = enumerate<VkPhysicalDevice>([&](uint32_t* count, auto items) {
    const VkResult result = api.vkEnumeratePhysicalDevices(instance.handle(), count, items);
    // The loader's answer when drivers are installed but none of them finds its hardware.
    if (result == VK_ERROR_INITIALIZATION_FAILED) {
      *count = 0;
    } else {
      check(result, "Vulkan", "list its devices");
    }
  });

  AdapterList list;
  if (handles.empty()) {
    list.notes.emplace_back("Vulkan: no driver found a GPU. Install the driver for yours.");
  }
  for (VkPhysicalDevice handle : handles) {
    const Report report = query(api, handle);
    if (const std::string_view missing = missing_requirement(report); !missing.empty()) {
      list.notes.push_back(format("Vulkan: {} lacks {}. A newer driver may have that.",
                                  report.properties.deviceName, missing));
    } else {
      list.adapters.push_back(make_adapter(handle, report));
    }
  }
  rank(list.adapters);
  return list;
}

}  // namespace weft::backend::vulkan
