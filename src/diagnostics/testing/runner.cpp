#include "diagnostics/testing/runner.h"

#include <exception>

#include "core/format.h"

namespace weft::testing {
namespace {

/// A case that holds more than this ends its batch.
constexpr int64_t batch_elements = 1 << 20;

struct Started {
  const Case* source;
  Trial trial;
};

void guarded(Trial& trial, const std::function<void()>& step) {
  try {
    step();
  } catch (const NeedsF64&) {
    trial.expect_error<TypeError>("f64 on a device without it",
                                  [&] { asarray(std::vector<double>{1, 2}, trial.device()); });
  } catch (const std::exception& error) {
    trial.fail(weft::format("raised: {}", error.what()));
  }
}

Started start(const Case& source, const Runner& runner) {
  if (runner.on_start) runner.on_start(source);
  Started started{&source, Trial(source.name, runner.device, runner.device_name)};
  guarded(started.trial, [&] { source.body(started.trial); });
  return started;
}

/// Whether the case passed.
bool finish(Trial& trial) {
  guarded(trial, [&] {
    eval(trial.pending_arrays());
    trial.compare_pending();
  });
  return trial.report().empty();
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
    return weft::format("raised only in a batch with the cases after it: {}", error.what());
  }
}

void finish_batch(std::span<Started> batch, const Runner& runner, const Runner::Report& report) {
  const std::string problem = batch.size() > 1 ? evaluate_together(batch) : "";
  bool all_passed = true;
  for (Started& started : batch) {
    // After an error, only a fresh start shows which case is to blame.
    if (!problem.empty()) started = start(*started.source, runner);
    all_passed = finish(started.trial) && all_passed;
  }
  if (all_passed && !problem.empty()) batch[0].trial.fail(problem);
  for (const Started& started : batch) report(started.trial.report());
}

}  // namespace

void Runner::run(std::span<const Case> cases, const Report& report) const {
  std::vector<Started> batch;
  for (const Case& source : cases) {
    batch.push_back(start(source, *this));
    if (batch.size() == batch_cases || batch.back().trial.elements_held() > batch_elements) {
      finish_batch(batch, *this, report);
      batch.clear();
    }
  }
  finish_batch(batch, *this, report);
}

}  // namespace weft::testing
