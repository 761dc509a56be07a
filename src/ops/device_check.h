#pragma once

#include <functional>

#include "weft/device.h"

namespace weft {

/// Queues the work of `check_known_answers`. The result waits for it, and compares.
std::function<void()> start_known_answers(const Device& device);

/// Runs a few small kernels, and throws DeviceError if one differs from a loop on the host. It
/// leaves no trace in the device's counters.
inline void check_known_answers(const Device& device) { start_known_answers(device)(); }

}  // namespace weft
