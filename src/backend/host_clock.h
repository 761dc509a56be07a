#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "backend/backend.h"

namespace weft::backend {

/// Times the work of a GPU that has no clock of its own.
class HostClock {
 public:
  explicit HostClock(Device& device) : device_(device) {}

  /// Seconds from an idle device until what `queue_work` queues is done.
  double time(const std::function<void()>& queue_work);
  /// As `Device::submit_timed`. Warns once that the times are rough.
  std::vector<double> time_each(std::span<const Dispatch> dispatches);

 private:
  Device& device_;
  std::once_flag warning_;
};

}  // namespace weft::backend
