#pragma once

// The kernels that tuning picked, kept in the cache folder for each device and driver.

#include <map>
#include <string>

#include "weft/device_info.h"

namespace weft::plan {

using Winners = std::map<std::string, std::string>;

/// None if the file is missing, unreadable or of another version.
Winners load_winners(const DeviceInfo& device);
/// Adds to those that are stored. Throws IoError.
void store_winners(const DeviceInfo& device, const Winners& winners);

}  // namespace weft::plan
