#pragma once

// A quick cut of the conformance suite, for a device or a driver that Weft has not met.

#include <functional>
#include <string>
#include <vector>

#include "weft/device.h"

namespace weft {

struct SelftestGroup {
  std::string name;
  int cases = 0;
  /// One for each case that failed: its name and inputs, and what it got and wanted at which index.
  std::vector<std::string> failures;
  double seconds = 0;
};

struct SelftestReport {
  std::vector<SelftestGroup> groups;

  bool passed() const;
};

/// Runs every family of kernels against f64 loops on the host. An error that a case raises is a
/// failure of that case. `on_group` is called as each group ends.
SelftestReport selftest(const Device& device = {},
                        const std::function<void(const SelftestGroup&)>& on_group = {});

}  // namespace weft
