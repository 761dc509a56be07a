#include <algorithm>
#include <array>
#include <chrono>

#include "bench/bench.h"
#include "core/format.h"
#include "core/os.h"
#include "weft/ops.h"

namespace weft::bench {
namespace {

/// An idle GPU lowers its clocks, and takes about this long to raise them again.
constexpr double load_seconds = 0.7;
/// Long enough that the wait at the end of a timing does not count.
constexpr double timing_seconds = 0.04;
constexpr size_t timings = 7;
constexpr int64_t sample_size = 65536;

/// Queues the calls back to back, then waits.
double time_calls(const Case& one, const Inputs& inputs, int64_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t call = 0; call < calls; ++call) {
    const Array output = one.run(inputs);
    eval(output);
  }
  inputs.front().device().synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_seconds(const Case& one, const Inputs& inputs) {
  int64_t calls = 1;
  for (double loaded = 0; loaded < load_seconds;) {
    const double seconds = time_calls(one, inputs, calls);
    loaded += seconds;
    if (seconds < timing_seconds) calls *= 2;
  }
  std::array<double, timings> seconds{};
  for (double& each : seconds) each = time_calls(one, inputs, calls) / static_cast<double>(calls);
  std::ranges::sort(seconds);
  return seconds[timings / 2];
}

void set_rate(Result& result, const Case& one, const Inputs& inputs, const Array& output) {
  if (one.operations != nullptr) {
    result.rate = one.operations(inputs) / result.seconds / 1e12;
    result.unit = is_floating(output.dtype()) ? "TFLOP/s" : "TOP/s";
    return;
  }
  uint64_t bytes = output.nbytes();
  for (const Array& input : inputs) bytes += input.nbytes();
  result.rate = static_cast<double>(bytes) / result.seconds / 1e9;
  result.unit = "GB/s";
}

void save(const std::filesystem::path& folder, const Result& result, const Inputs& inputs,
          const Array& output) {
  std::filesystem::create_directories(folder);
  for (size_t index = 0; index < inputs.size(); ++index) {
    os::write_file_atomically(folder / format("{}.{}", result.name, index),
                              inputs[index].read_async().bytes());
  }
  // Evaluated first, so that the sample comes from the kernel that was timed.
  eval(output);
  const auto sample =
      slice(reshape(output, {-1}), 0, {}, {}, result.sample_step).to_vector<double>();
  os::write_file_atomically(folder / format("{}.out", result.name),
                            std::as_bytes(std::span(sample)));
}

}  // namespace

Result measure(const Case& one, const Device& device,
               const std::optional<std::filesystem::path>& folder) {
  const Inputs inputs = one.make_inputs(device);
  eval(inputs);
  device.synchronize();

  Result result{.name = one.name};
  for (const Array& input : inputs) result.inputs.emplace_back(input.dtype(), input.shape());
  const uint64_t dispatches_before = device.counters().dispatches;
  result.first_call_seconds = time_calls(one, inputs, 1);
  result.dispatches = device.counters().dispatches - dispatches_before;
  result.seconds = median_seconds(one, inputs);

  const Array output = one.run(inputs);
  set_rate(result, one, inputs, output);
  // Odd, so that the sample visits every column of rows whose length is a power of two.
  result.sample_step = (output.size() / sample_size) | 1;
  if (folder) save(*folder, result, inputs, output);
  return result;
}

}  // namespace weft::bench
