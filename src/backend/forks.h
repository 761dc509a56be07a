#pragma once

// A forked child has a copy of each driver, but not of its threads, and would wait for them for
// ever.

#include "weft/device_info.h"

namespace weft::backend {

/// Called once a GPU's driver has been loaded.
void note_driver_started();

/// Whether this process was forked from one that had started a driver.
bool drivers_are_inherited();

/// Raises if `device` is a GPU and the drivers are inherited.
void require_own_driver(const DeviceInfo& device);

}  // namespace weft::backend
