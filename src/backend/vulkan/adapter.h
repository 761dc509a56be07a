#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"
#include "backend/restrictions.h"
#include "backend/vulkan/instance.h"
#include "backend/vulkan/report.h"
#include "lang/spirv/spirv.h"
#include "weft/interop/vulkan.h"

namespace weft::backend::vulkan {

using weft::vulkan::Handles;

/// A physical device that Weft can use.
struct Adapter {
  Api api;  ///< Without the device's functions.
  /// The device and its queue are null, unless they are an application's.
  Handles handles;
  /// Null on an application's instance.
  Instance* own_instance = nullptr;
  Report report;
  DeviceInfo info;
  Capabilities capabilities;
  lang::spirv::Target target;
  /// If there are several, buffers are open to all of them.
  std::vector<uint32_t> families_in_use;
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

/// An application's device, as far as it is enabled. Throws DeviceError, listing what it lacks.
Adapter adapter_of(const Handles& handles, uint32_t api_version,
                   const VkDeviceCreateInfo& created_with);

void apply(const Restrictions& restrictions, Adapter& adapter);

/// Orders and numbers the adapters: by kind, then by memory.
void rank(std::vector<Adapter>& adapters);

}  // namespace weft::backend::vulkan
