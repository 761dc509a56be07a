#include "bench/bench.h"
#include "weft/benchmark.h"
#include "weft/ops.h"

namespace weft::bench {
namespace {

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

}  // namespace

Result measure(const Case& one, const Device& device) {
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
  return result;
}

}  // namespace weft::bench
