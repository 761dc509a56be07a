#pragma once

// A back end is a folder whose header, such as vulkan/vulkan.h, declares in its own namespace:
//
//   DeviceList list();
//     Its adapters, best first, with ids that count up ("vulkan:0"), and notes on what is missing
//     and how to get it. It opens no device. It may throw Error, whose message becomes a note.
//
//   std::shared_ptr<Device> open(size_t index, const OpenOptions& options);
//     A new instance of `list().devices[index]`.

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
