#include "backend/vulkan/vulkan.h"

#include "backend/vulkan/device.h"
#include "core/format.h"

namespace weft::backend::vulkan {

DeviceList list() {
  AdapterList found = find_adapters();
  DeviceList listed{.notes = std::move(found.notes)};
  for (Adapter& adapter : found.adapters) listed.devices.push_back(std::move(adapter.info));
  return listed;
}

std::shared_ptr<Device> open(size_t index, const OpenOptions& options) {
  std::vector<Adapter> adapters = find_adapters().adapters;
  if (index >= adapters.size()) {
    fail<DeviceError>("vulkan:{} has gone since it was listed. Use another device.", index);
  }
  return open(std::move(adapters[index]), options);
}

}  // namespace weft::backend::vulkan
