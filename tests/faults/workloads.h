#pragma once

// Small programs that retry each step that fails, as a careful user's would.

#include <functional>
#include <string_view>
#include <vector>

#include "weft/device.h"

namespace weft::testing {

using Step = std::function<void()>;
/// Runs a step, and again if an injected fault stops it.
using Retry = std::function<void(const Step&)>;

struct Workload {
  std::string_view name;
  std::vector<float> (*run)(const Device& device, const Retry& retry);
  /// Worked out by hand.
  std::vector<float> expected;
};

const std::vector<Workload>& workloads();

/// What became of a workload that met a fault.
enum class Outcome : uint8_t { right, wrong, update_lost, device_lost };

/// Any other error is thrown on. `guarded` may wrap each first try of a step.
Outcome run_with_retries(const Workload& workload, const Device& device, const Retry& guarded = {});

}  // namespace weft::testing
