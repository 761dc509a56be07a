#include "bench/bench.h"

#include "cli/commands.h"
#include "cli/output.h"

namespace weft::cli {
namespace {

JsonObject describe(const bench::Result& result) {
  std::vector<JsonObject> inputs;
  for (const auto& [dtype, shape] : result.inputs) {
    inputs.emplace_back()
        .add("dtype", to_string(dtype))
        .add("shape", std::vector<int64_t>(shape.begin(), shape.end()));
  }
  return JsonObject()
      .add("name", result.name)
      .add("rate", result.rate)
      .add("unit", result.unit)
      .add("seconds", result.seconds)
      .add("first_call_seconds", result.first_call_seconds)
      .add("dispatches", result.dispatches)
      .add("inputs", inputs)
      .add("sample_step", result.sample_step);
}

std::string table_row(const bench::Result& result) {
  std::string inputs;
  for (const auto& [dtype, shape] : result.inputs) inputs += format("  {}{}", dtype, shape);
  return format("{:<17} {:>9.4g} {:<7} {:>9.3f} ms{}\n", result.name, result.rate, result.unit,
                result.seconds * 1e3, inputs);
}

}  // namespace

int run_bench(const BenchArguments& arguments) {
  const std::vector<bench::Case> cases = bench::select_cases(arguments.names);
  const Device device = open_device(arguments.device);
  if (!arguments.json) print(format("{}: {}\n", device.id(), device.info().name));

  std::vector<JsonObject> results;
  for (const bench::Case& one : cases) {
    const bench::Result result = bench::measure(one, device, arguments.save);
    results.push_back(describe(result));
    if (!arguments.json) print(table_row(result));
  }
  if (arguments.json) {
    print(JsonObject()
              .add("device", device.id())
              .add("device_name", device.info().name)
              .add("results", results));
  }
  return 0;
}

}  // namespace weft::cli
