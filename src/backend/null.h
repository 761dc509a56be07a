#pragma once

#include <memory>

#include "backend/backend.h"

namespace weft::backend {

/// A device with these capabilities that holds no data and runs nothing, for looking at the plans
/// of a GPU that is not at hand. It counts memory as a real one does. Reads throw DeviceError.
std::shared_ptr<Device> open_null(Capabilities capabilities);

}  // namespace weft::backend
