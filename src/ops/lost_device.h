#pragma once

#include <string>
#include <string_view>

#include "weft/device.h"

namespace weft::ops {

/// Unlike `Device::is_available`, it only knows what earlier calls have found, and does not wait.
bool is_lost(const Device& device);

/// The id, for an error about arrays on different devices. It raises if the device was lost: that
/// is the better explanation, since its successor has the same id.
const std::string& id_unless_lost(const Device& device);

[[noreturn]] void fail_for_two_devices(std::string_view operation, const Device& a,
                                       const Device& b);

}  // namespace weft::ops
