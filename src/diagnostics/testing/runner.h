#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>

#include "diagnostics/testing/trial.h"

namespace weft::testing {

struct Case {
  Case(std::string text, std::function<void(Trial&)> function)
      : name(std::move(text)), body(std::move(function)) {}

  std::string name;
  std::function<void(Trial&)> body;
};

/// Runs cases on one device.
struct Runner {
  /// Gets what went wrong in a case; the text is empty if the case passed.
  using Report = std::function<void(const std::string& report)>;

  /// Reports each case, in order. An exception fails only its own case.
  void run(std::span<const Case> cases, const Report& report) const;

  Device device;
  std::string device_name = device.id();
  /// This many are evaluated together, so that a driver compiles their kernels side by side.
  size_t batch_cases = 16;
  std::function<void(const Case&)> on_start;
};

}  // namespace weft::testing
