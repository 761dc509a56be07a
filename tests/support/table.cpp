#include "support/table.h"

#include <doctest/doctest.h>

#include <cstdio>
#include <exception>
#include <span>

#include "core/format.h"
#include "core/os.h"

namespace weft::testing {
namespace {

// Cases are evaluated in batches, so that a driver compiles their kernels side by side.
constexpr size_t batch_cases = 16;
constexpr int64_t batch_elements = 1 << 20;

struct Started {
  const Table::Case* source;
  Trial trial;
};

void guarded(Trial& trial, const std::function<void()>& step) {
  try {
    step();
  } catch (const NeedsF64&) {
    trial.expect_error<TypeError>("f64 on a device without it",
                                  [&] { asarray(std::vector<double>{1, 2}, trial.device()); });
  } catch (const std::exception& error) {
    trial.fail(format("raised: {}", error.what()));
  }
}

Started start(const Table::Case& source, const TestDevice& device) {
  if (os::environment("WEFT_TEST_VERBOSE")) {
    std::fputs(format("[{}] {}\n", device.name, source.name).c_str(), stderr);
  }
  Started started{&source, Trial(source.name, device)};
  guarded(started.trial, [&] { source.body(started.trial); });
  return started;
}

/// Whether the case passed.
bool finish(Trial& trial) {
  guarded(trial, [&] {
    eval(trial.pending_arrays());
    trial.compare_pending();
  });
  const std::string report = trial.report();
  CHECK_MESSAGE(report.empty(), report);
  return report.empty();
}

/// The error that evaluating the cases together raised; empty if there was none.
std::string evaluate_together(std::span<const Started> batch) {
  std::vector<Array> arrays;
  for (const Started& started : batch) {
    for (const Array& array : started.trial.pending_arrays()) arrays.push_back(array);
  }
  try {
    eval(arrays);
    return "";
  } catch (const std::exception& error) {
    return format("a batch from \"{}\" on raised: {}", batch[0].source->name, error.what());
  }
}

void finish_batch(std::span<Started> batch, const TestDevice& device) {
  const std::string problem = batch.size() > 1 ? evaluate_together(batch) : "";
  bool all_passed = true;
  for (Started& started : batch) {
    // After an error, only a fresh start shows which case is to blame.
    if (!problem.empty()) started = start(*started.source, device);
    all_passed = finish(started.trial) && all_passed;
  }
  if (all_passed && !problem.empty()) FAIL_CHECK(format("[{}] {}", device.name, problem));
}

void run_on(const TestDevice& device, std::span<const Table::Case> cases) {
  // The simulated GPUs compile nothing, and so show how each case is planned alone.
  const size_t most = device.speed == Speed::simulated ? 1 : batch_cases;
  std::vector<Started> batch;
  for (const Table::Case& source : cases) {
    if (device.speed < source.needs) continue;
    batch.push_back(start(source, device));
    if (batch.size() == most || batch.back().trial.elements_held() > batch_elements) {
      finish_batch(batch, device);
      batch.clear();
    }
  }
  finish_batch(batch, device);
}

}  // namespace

void Table::add(std::string name, Speed needs, Body body) {
  if (name.find(os::environment("WEFT_TEST_FILTER").value_or("")) == std::string::npos) return;
  cases_.push_back({std::move(name), std::move(body), needs});
}

void Table::run() const {
  if (cases_.empty()) return;
  for (const std::string& name : test_device_names()) {
    try {
      const TestDevice& device = test_device(name);
      if (widths_ == Widths::all || !device.width_variant) run_on(device, cases_);
    } catch (const Error& error) {
      FAIL_CHECK(format("[{}] {}", name, error.what()));
    }
  }
}

}  // namespace weft::testing
