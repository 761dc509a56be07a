#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "weft/device.h"

namespace weft {

/// The candidate kernels for one class of work, such as f16 matmuls of about one size.
struct TunedProblem {
  std::string problem;
  std::string usual;                      ///< What the device's properties alone would pick.
  std::string winner;                     ///< `usual`, unless another is clearly faster.
  std::map<std::string, double> seconds;  ///< On the device, in one run of the workload.
};

/// Runs `workload` many times, with each candidate kernel for the work that it queues on `device`.
/// The winners are stored in the cache folder by device and driver, and this process and later ones
/// use them. The workload must do the same every time. `on_progress` is called after each
/// candidate; if it returns false, nothing is stored and `Cancelled` is thrown.
std::vector<TunedProblem> tune(
    const Device& device, const std::function<void()>& workload,
    const std::function<bool(int64_t done, int64_t total)>& on_progress = {});

}  // namespace weft
