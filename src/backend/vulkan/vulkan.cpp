#include "backend/vulkan/vulkan.h"

#include "backend/vulkan/device.h"

namespace weft::backend::vulkan {

DeviceList list() {
  AdapterList found = find_adapters();
  DeviceList listed{.notes = std::move(found.notes)};
  for (Adapter& adapter : found.adapters) listed.devices.push_back(std::move(adapter.info));
  return listed;
}

std::shared_ptr<Device> open(size_t index, const OpenOptions& options) {
  return open(find_adapters().adapters.at(index), options);
}

}  // namespace weft::backend::vulkan
