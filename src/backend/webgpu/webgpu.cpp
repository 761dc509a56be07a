#include "backend/webgpu/webgpu.h"

#include <algorithm>
#include <tuple>

#include "backend/restrictions.h"
#include "backend/webgpu/device.h"
#include "core/format.h"
#include "core/log.h"

#ifdef WEFT_VULKAN
#include "backend/vulkan/vulkan.h"
#endif

namespace weft::backend::webgpu {
namespace {

std::vector<DeviceInfo> vulkan_devices() {
#ifdef WEFT_VULKAN
  try {
    return vulkan::list().devices;
  } catch (const Error& error) {
    log(LogLevel::debug, error.what());
  }
#endif
  return {};
}

/// One GPU may have two drivers, so the driver must match too.
bool is_same_gpu(const DeviceInfo& a, const DeviceInfo& b) {
  return a.api == b.api && a.vendor_id == b.vendor_id && a.device_id == b.device_id &&
         a.name == b.name && a.driver == b.driver;
}

std::vector<Adapter> ranked_adapters() {
  std::vector<Adapter> adapters = find_adapters();
  std::vector<DeviceInfo*> infos;
  infos.reserve(adapters.size());
  for (Adapter& adapter : adapters) infos.push_back(&adapter.info);
  complete_from_vulkan(infos);

  // On Windows a GPU is seen through two APIs, and only Vulkan's has usable subgroups.
  std::ranges::sort(adapters, {}, [](const Adapter& adapter) {
    const DeviceInfo& info = adapter.info;
    return std::tuple(info.kind, info.api != "Vulkan", UINT64_MAX - info.memory_bytes.value_or(0));
  });
  for (size_t i = 0; i < adapters.size(); ++i) adapters[i].info.id = weft::format("webgpu:{}", i);
  return adapters;
}

}  // namespace

void complete_from_vulkan(std::span<DeviceInfo* const> infos) {
  if (std::ranges::count(infos, std::string("Vulkan"), &DeviceInfo::api) == 0) return;
  for (const DeviceInfo& twin : vulkan_devices()) {
    for (DeviceInfo* info : infos) {
      if (!is_same_gpu(*info, twin)) continue;
      info->vendor = twin.vendor;
      info->api_version = twin.api_version;
      info->memory_bytes = twin.memory_bytes;
      info->compute_units = twin.compute_units;
      if (info->has(feature::subgroups)) info->subgroup_sizes = twin.subgroup_sizes;
    }
  }
}

DeviceList list() {
  DeviceList found;
  for (Adapter& adapter : ranked_adapters()) found.devices.push_back(std::move(adapter.info));
  if (found.devices.empty()) {
    found.notes.emplace_back(
        "WebGPU: wgpu-native found no adapter. It needs a driver for Vulkan, Metal or Direct3D 12: "
        "install your GPU's.");
  }
  return found;
}

std::shared_ptr<Device> open(size_t index, const OpenOptions& options) {
  const std::vector<Adapter> adapters = ranked_adapters();
  if (index >= adapters.size()) {
    fail<DeviceError>("webgpu:{} is not there. `weft devices` lists what is.", index);
  }
  DeviceInfo info = adapters[index].info;
  info.label = options.label;
  Restrictions(options.restrictions).apply(info);
  std::unique_ptr<Gpu> gpu = adapters[index].open(info);
  return WebGpuDevice::create(std::move(gpu), std::move(info), options.memory_cap);
}

}  // namespace weft::backend::webgpu
