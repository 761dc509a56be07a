#include "bench/bench.h"
#include "core/format.h"
#include "core/os.h"
#include "weft/benchmark.h"
#include "weft/ops.h"

namespace weft::bench {
namespace {

constexpr int64_t sample_size = 65536;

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

  Result result{.name = one.name};
  for (const Array& input : inputs) result.inputs.emplace_back(input.dtype(), input.shape());
  const Timing timing = benchmark(device, [&] { eval(one.run(inputs)); });
  result.seconds = timing.seconds;
  result.first_call_seconds = timing.first_call_seconds;

  const Array output = one.run(inputs);
  result.dispatches = explain(output).dispatches;
  set_rate(result, one, inputs, output);
  // Odd, so that the sample visits every column of rows whose length is a power of two.
  result.sample_step = (output.size() / sample_size) | 1;
  if (folder) save(*folder, result, inputs, output);
  return result;
}

}  // namespace weft::bench
