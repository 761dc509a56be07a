#pragma once

#include <string_view>

#include "core/format.h"

namespace weft::backend {

/// What every call on a lost device throws. `action` completes "could not ...".
[[noreturn]] inline void fail_lost(std::string_view device, std::string_view action,
                                   std::string_view cause = "a driver reset or a faulty kernel") {
  fail<DeviceError>(
      "{} could not {}: the device was lost, to {}, and its arrays with it. Open the device again, "
      "and make or load them anew.",
      device, action, cause);
}

}  // namespace weft::backend
