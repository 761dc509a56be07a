#pragma once

// The Vulkan back end, as the registry sees it.

#include "backend/backend.h"

namespace weft::backend::vulkan {

DeviceList list();
std::shared_ptr<Device> open(size_t index, const OpenOptions& options);

}  // namespace weft::backend::vulkan
