#pragma once

#include "weft/device.h"

namespace weft {

/// Runs a few small kernels, and throws DeviceError if one differs from a loop on the host. It
/// leaves no trace in the device's counters.
void check_known_answers(const Device& device);

}  // namespace weft
