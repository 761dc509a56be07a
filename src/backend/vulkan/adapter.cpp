#include "backend/vulkan/adapter.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include "backend/pool.h"
#include "backend/vulkan/capabilities.h"
#include "backend/vulkan/description.h"
#include "core/format.h"

namespace weft::backend::vulkan {
namespace {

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
std::vector<std::string> missing_requirements(const Report& report,
                                              std::optional<uint32_t> queue_family) {
  if (report.api_version < VK_API_VERSION_1_2) return {"Vulkan 1.2"};
  std::vector<std::string> missing;
  const VkPhysicalDeviceVulkan12Features& features = report.features_1_2;
  if (!features.bufferDeviceAddress) missing.emplace_back("the feature bufferDeviceAddress");
  if (!features.timelineSemaphore) missing.emplace_back("the feature timelineSemaphore");
  if (!queue_family || *queue_family >= report.queue_families.size() ||
      (report.queue_families[*queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) {
    missing.emplace_back("a compute queue");
  }
  return missing;
}

void require_handles(const Handles& handles) {
  std::vector<std::string> null;
  if (handles.get_instance_proc_addr == nullptr) null.emplace_back("get_instance_proc_addr");
  if (handles.instance == VK_NULL_HANDLE) null.emplace_back("instance");
  if (handles.physical_device == VK_NULL_HANDLE) null.emplace_back("physical_device");
  if (handles.device == VK_NULL_HANDLE) null.emplace_back("device");
  if (handles.queue == VK_NULL_HANDLE) null.emplace_back("queue");
  if (!null.empty())
    fail<ValueError>("adopt: these handles are null: {}. Fill them in.", join(null));
}

std::vector<uint32_t> families_of(const VkDeviceCreateInfo& created_with) {
  std::set<uint32_t> families;
  for (const VkDeviceQueueCreateInfo& queues :
       std::span(created_with.pQueueCreateInfos, created_with.queueCreateInfoCount)) {
    families.insert(queues.queueFamilyIndex);
  }
  return {families.begin(), families.end()};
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

Adapter make_adapter(const Api& api, const Handles& handles, const Report& report) {
  Adapter adapter{.api = api,
                  .handles = handles,
                  .report = report,
                  .info = describe(report, handles.queue_family),
                  .capabilities = capabilities_of(report),
                  .target = target_of(report)};
  adapter.shares_memory = adapter.info.has(feature::unified_memory);
  adapter.heaps = heaps_for_buffers(report.memory, adapter.shares_memory);
  for (const uint32_t heap : adapter.heaps) {
    adapter.info.memory_bytes =
        adapter.info.memory_bytes.value_or(0) + report.memory.memoryHeaps[heap].size;
  }
  return adapter;
}

}  // namespace

void apply(const Restrictions& restrictions, Adapter& adapter) {
  restrictions.apply(adapter.info);
  restrictions.apply(adapter.capabilities);
  // The pool rounds up to a size class.
  adapter.capabilities.max_buffer_bytes = size_class_below(adapter.capabilities.max_buffer_bytes);
  // Weft's own kernels need some push constants, and every device has 128 bytes of them.
  const uint64_t push_bytes =
      restrictions.held(limit::max_push_constant_size, uint64_t{adapter.target.push_words} * 4);
  adapter.target.push_words = static_cast<uint32_t>(std::max<uint64_t>(push_bytes, 128) / 4);
  if (restrictions.removes(feature::unified_memory)) adapter.shares_memory = false;
}

void rank(std::vector<Adapter>& adapters) {
  std::ranges::stable_sort(adapters, [](const Adapter& a, const Adapter& b) {
    if (a.info.kind != b.info.kind) return a.info.kind < b.info.kind;
    return a.info.memory_bytes > b.info.memory_bytes;
  });
  for (size_t i = 0; i < adapters.size(); ++i) adapters[i].info.id = format("vulkan:{}", i);
}

AdapterList find_adapters() {
  Instance& instance = Instance::get();
  const Api& api = instance.api();
  const auto handles =
      enumerate<VkPhysicalDevice>("list its devices", [&](uint32_t* count, auto items) {
        const VkResult result = api.vkEnumeratePhysicalDevices(instance.handle(), count, items);
        // The loader's answer when drivers are installed but none of them finds its hardware.
        if (result != VK_ERROR_INITIALIZATION_FAILED) return result;
        *count = 0;
        return VK_SUCCESS;
      });

  AdapterList list;
  if (handles.empty()) {
    list.notes.emplace_back("Vulkan: no driver found a GPU. Install the driver for yours.");
  }
  for (VkPhysicalDevice handle : handles) {
    const Report report = query(api, handle, newest_api_version);
    const std::optional<uint32_t> family = compute_queue_family(report);
    if (const auto missing = missing_requirements(report, family); !family || !missing.empty()) {
      list.notes.push_back(weft::format("Vulkan: {} lacks {}. A newer driver may have that.",
                                        report.properties.deviceName, join(missing)));
      continue;
    }
    const Handles its{.get_instance_proc_addr = api.vkGetInstanceProcAddr,
                      .instance = instance.handle(),
                      .physical_device = handle,
                      .queue_family = *family};
    list.adapters.emplace_back(make_adapter(api, its, report)).own_instance = &instance;
  }
  rank(list.adapters);
  return list;
}

Adapter adapter_of(const Handles& handles, uint32_t api_version,
                   const VkDeviceCreateInfo& created_with) {
  require_handles(handles);
  Api api{.vkGetInstanceProcAddr = handles.get_instance_proc_addr};
  api.load_instance_functions(handles.instance);
  Report report = query(api, handles.physical_device, api_version);
  keep_enabled(report, created_with);

  const std::vector<uint32_t> families = families_of(created_with);
  std::optional<uint32_t> family;
  if (std::ranges::count(families, handles.queue_family) > 0) family = handles.queue_family;
  std::vector<std::string> missing = missing_requirements(report, family);
  // Atomics have device scope, which the memory model forbids without this.
  if (report.features_1_2.vulkanMemoryModel && !report.features_1_2.vulkanMemoryModelDeviceScope) {
    missing.emplace_back("the feature vulkanMemoryModelDeviceScope, beside vulkanMemoryModel");
  }
  if (!missing.empty()) {
    fail<DeviceError>("adopt: {} was created without {}. Ask for that when you create it.",
                      report.properties.deviceName, join(missing));
  }

  Adapter adapter = make_adapter(api, handles, report);
  adapter.info.id = "vulkan:adopted";
  adapter.families_in_use = families;
  return adapter;
}

}  // namespace weft::backend::vulkan
