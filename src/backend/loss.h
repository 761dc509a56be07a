#pragma once

// The errors that say what became of a device's work.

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

/// From `submit`, when none of the dispatches has run or will. After any other error, the caller
/// must assume that some have.
class NothingQueued final : public MemoryError {
 public:
  using MemoryError::MemoryError;
};

/// Stands in for std::bad_alloc.
[[noreturn]] inline void fail_for_host_memory(std::string_view operation) {
  fail<MemoryError>("{}: the host is out of memory. Free some, or use smaller arrays.", operation);
}

}  // namespace weft::backend
