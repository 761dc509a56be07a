#include "support/table.h"

#include <doctest/doctest.h>

#include <cstdio>
#include <span>

#include "core/format.h"
#include "core/os.h"
#include "support/reports.h"

namespace weft::testing {
namespace {

void run_on(const TestDevice& device, std::span<const Table::Row> rows) {
  std::vector<Case> cases;
  for (const auto& [one, needs] : rows) {
    if (device.speed >= needs) cases.push_back(one);
  }
  Runner runner{.device = device.device, .device_name = device.name};
  // The simulated GPUs compile nothing, and so show how each case is planned alone.
  if (device.speed == Speed::simulated) runner.batch_cases = 1;
  if (os::environment("WEFT_TEST_VERBOSE")) {
    runner.on_start = [&device](const Case& one) {
      std::fputs(weft::format("[{}] {}\n", device.name, one.name).c_str(), stderr);
    };
  }
  runner.run(cases, check_report);
}

}  // namespace

void Table::add(std::string name, Speed needs, Body body) {
  if (name.find(os::environment("WEFT_TEST_FILTER").value_or("")) == std::string::npos) return;
  rows_.push_back({{std::move(name), std::move(body)}, needs});
}

void Table::run() const {
  if (rows_.empty()) return;
  for (const std::string& name : test_device_names()) {
    try {
      const TestDevice& device = test_device(name);
      if (widths_ == Widths::all || !device.width_variant) run_on(device, rows_);
    } catch (const Error& error) {
      FAIL_CHECK(weft::format("[{}] {}", name, error.what()));
    }
  }
}

}  // namespace weft::testing
