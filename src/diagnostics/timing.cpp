#include "diagnostics/timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/format.h"
#include "weft/benchmark.h"

namespace weft {
namespace diagnostics {

double seconds_of(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

}  // namespace diagnostics

namespace {

/// Long enough that the wait at the end of a timing does not count.
constexpr double timing_seconds = 0.04;
constexpr size_t timings = 7;

}  // namespace

Timing benchmark(const Device& device, const std::function<void()>& call, double load_seconds) {
  if (!call) fail<ValueError>("benchmark: the function is empty. Give one that queues the work.");
  if (!std::isfinite(load_seconds) || load_seconds < 0) {
    fail<ValueError>("benchmark: load_seconds is {}. Give a number from 0 up.", load_seconds);
  }
  const auto time_calls = [&](int64_t calls) {
    return diagnostics::seconds_of([&] {
      for (int64_t count = 0; count < calls; ++count) call();
      device.synchronize();
    });
  };
  device.synchronize();
  const double first_call_seconds = time_calls(1);

  int64_t calls = 1;
  for (double loaded = 0;;) {
    const double seconds = time_calls(calls);
    loaded += seconds;
    if (seconds < timing_seconds) {
      calls *= 2;
    } else if (loaded >= load_seconds) {
      break;
    }
  }
  std::vector<double> seconds(timings);
  for (double& each : seconds) each = time_calls(calls) / static_cast<double>(calls);
  return {diagnostics::median(std::move(seconds)), first_call_seconds};
}

}  // namespace weft
