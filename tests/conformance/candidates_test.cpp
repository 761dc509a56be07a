// Every kernel that tuning may pick.

#include <algorithm>

#include "conformance/suite.h"
#include "ops/internals.h"
#include "plan/engine.h"

namespace weft::testing {
namespace {

/// More than any job has.
constexpr size_t most_candidates = 32;

/// Checks `compute` under each candidate that gives another plan. A software driver takes long to
/// compile them, and the simulated GPUs run the same code, so it gets the last alone.
void expect_each(Trial& trial, const std::function<Array()>& compute, const Tensor& truth) {
  plan::Engine& engine = Internals::engine(trial.device());
  const plan::Options usual = engine.options();
  const bool is_slow = test_device(trial.device_name()).speed == Speed::software;
  std::vector<std::string> seen;
  for (size_t candidate = is_slow ? most_candidates - 1 : 0; candidate < most_candidates;
       ++candidate) {
    plan::Options forced = usual;
    forced.candidate = candidate;
    engine.set_options(forced);
    const Array result = compute();
    const Explanation plan = explain(result);
    if (std::ranges::count(seen, plan.text + plan.code) > 0) break;
    seen.push_back(plan.text + plan.code);
    trial.expect_now(result, truth, weft::format("candidate {}", candidate));
  }
  engine.set_options(usual);
}

TEST_CASE("every candidate matmul") {
  struct Row {
    int64_t rows, columns, depth;
    DType dtype;
    View second;
    Speed needs = Speed::simulated;
  };
  Table table;
  for (const Row row : {Row{40, 24, 536, f16, View::transposed}, Row{19, 21, 523, f32, View::dense},
                        Row{200, 137, 1027, bf16, View::dense, Speed::native},
                        Row{150, 272, 1088, i8, View::transposed, Speed::native}}) {
    const std::string name =
        weft::format("candidates for {} {}x{}x{}", row.dtype, row.rows, row.columns, row.depth);
    table.add(name, row.needs, [row](Trial& trial) {
      const Input a = trial.input({2, row.rows, row.depth}, row.dtype);
      const Input b = trial.input({2, row.depth, row.columns}, row.dtype, row.second);
      const DType result = row.dtype == i8 ? i32 : row.dtype;
      const Input bias = trial.input({row.columns}, result);
      expect_each(
          trial, [&] { return matmul(a.array, b.array, result) + bias.array; },
          matmul(a.host, b.host, result) + bias.host);
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
