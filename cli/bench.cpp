#include "bench/bench.h"

#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "cli/output.h"
#include "weft/benchmark.h"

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
      .add("inputs", inputs);
}

std::string table_row(const bench::Result& result) {
  std::string inputs;
  for (const auto& [dtype, shape] : result.inputs) inputs += format("  {}{}", dtype, shape);
  return format("{:<17} {:>9.4g} {:<7} {:>9.3f} ms{}\n", result.name, result.rate, result.unit,
                result.seconds * 1e3, inputs);
}

Device open_and_announce(const BenchArguments& arguments) {
  Device device = open_device(arguments.device);
  if (!arguments.json) print(weft::format("{}: {}\n", device.id(), device.info().name));
  return device;
}

JsonObject report_for(const Device& device) {
  return JsonObject().add("device", device.id()).add("device_name", device.info().name);
}

/// One line of `weft bench device`.
struct Figure {
  std::string_view name;
  Measurement DeviceBenchmark::* member;
  std::string_view unit;
  double scale;
};

constexpr std::array figures{
    Figure{"copy", &DeviceBenchmark::copy_bytes_per_s, "GB/s", 1e-9},
    Figure{"texture_copy", &DeviceBenchmark::texture_copy_bytes_per_s, "GB/s", 1e-9},
    Figure{"upload", &DeviceBenchmark::upload_bytes_per_s, "GB/s", 1e-9},
    Figure{"download", &DeviceBenchmark::download_bytes_per_s, "GB/s", 1e-9},
    Figure{"f32", &DeviceBenchmark::f32_flops, "TFLOP/s", 1e-12},
    Figure{"f16", &DeviceBenchmark::f16_flops, "TFLOP/s", 1e-12},
    Figure{"dispatch", &DeviceBenchmark::dispatch_seconds, "us", 1e6},
    Figure{"queued_dispatch", &DeviceBenchmark::queued_dispatch_seconds, "us", 1e6},
    Figure{"buffer_creation", &DeviceBenchmark::buffer_creation_seconds, "us", 1e6},
    Figure{"pipeline_creation", &DeviceBenchmark::pipeline_creation_seconds, "ms", 1e3},
};

void bench_device(const BenchArguments& arguments) {
  if (arguments.names.size() > 1) {
    fail<ValueError>("bench device takes no other case. Run those on their own.");
  }
  const Device device = open_and_announce(arguments);
  const DeviceBenchmark measured = benchmark_device(device);
  std::vector<JsonObject> results;
  std::string table;
  for (const auto& [name, member, unit, scale] : figures) {
    auto [value, method] = measured.*member;
    if (value) *value *= scale;
    results.emplace_back()
        .add("name", name)
        .add("value", value)
        .add("unit", unit)
        .add("method", method);
    table +=
        weft::format("{:<17} {:>9} {:<7}  {}\n", name,
                     value ? weft::format("{:.4g}", *value) : "unknown", value ? unit : "", method);
  }
  arguments.json ? print(report_for(device).add("results", results)) : print(table);
}

void bench_cases(const BenchArguments& arguments) {
  const std::vector<bench::Case> cases = bench::select_cases(arguments.names);
  const Device device = open_and_announce(arguments);
  std::vector<JsonObject> results;
  for (const bench::Case& one : cases) {
    const bench::Result result = bench::measure(one, device);
    results.push_back(describe(result));
    if (!arguments.json) print(table_row(result));
  }
  if (arguments.json) print(report_for(device).add("results", results));
}

}  // namespace

int run_bench(const BenchArguments& arguments) {
  const bool of_device = std::ranges::count(arguments.names, "device") > 0;
  of_device ? bench_device(arguments) : bench_cases(arguments);
  return 0;
}

}  // namespace weft::cli
