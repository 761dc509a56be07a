#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backend/backend.h"

namespace weft::backend {

/// Every device of every back end, best first.
DeviceList list_devices();

/// The full id of the device that `id` names: "vulkan" is the best Vulkan device. Throws
/// DeviceError, listing what there is. "cpu" touches no GPU driver.
std::string resolve_id(std::string_view id);

/// Opens a new instance of the device with this full id.
std::shared_ptr<Device> open_device(const std::string& id);

}  // namespace weft::backend
