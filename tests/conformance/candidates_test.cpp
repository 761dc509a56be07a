// Every kernel that tuning may pick.

#include <algorithm>

#include "conformance/suite.h"
#include "ops/internals.h"
#include "ops/quantized.h"
#include "plan/engine.h"

namespace weft::testing {
namespace {

/// More than any job has.
constexpr size_t most_candidates = 48;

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

/// A matrix as a model holds it, and its values by a plain loop.
struct Weight {
  std::function<Array()> values;
  Tensor host;
};

/// With 16 bits it is not quantised. Otherwise its values are exact in f16 all the same.
Weight draw_weight(Trial& trial, int64_t rows, int64_t columns, int bits, int64_t group) {
  if (bits == 16) {
    const Input plain = trial.input({rows, columns}, f16, {-0.2, 0.2});
    return {[array = plain.array] { return array; }, plain.host};
  }
  const Input bytes = trial.input({rows, columns * bits / 8}, u8, {0, 255});
  const auto steps = [&](Range range) {
    const Tensor whole = trial.draw({rows, columns / group}, f32, range);
    return trial.upload(reference::tabulate(
        whole.shape, f16, [&](int64_t i) { return whole.elements[i].value / (8 << bits); }));
  };
  const Input scales = steps({1, 4, true});
  const Input offsets = steps({-3.0 * (1 << bits), 0, true});
  const Tensor host = reference::tabulate({rows, columns}, f16, [&](int64_t i) {
    const auto byte = static_cast<int>(bytes.host.elements[i * bits / 8].value);
    const int code = bits == 8 ? byte : i % 2 == 0 ? byte % 16 : byte / 16;
    return code * scales.host.elements[i / group].value + offsets.host.elements[i / group].value;
  });
  const ops::QuantizedMatrix matrix({bytes.array, scales.array, offsets.array}, bits);
  return {[matrix] { return matrix.values(f16); }, host};
}

TEST_CASE("every candidate for plain and quantised weights") {
  struct Row {
    int64_t rows, columns, depth;
    int bits;
    int64_t group;
    bool is_gated;
    Speed needs = Speed::simulated;
  };
  Table table(Widths::all);
  for (const Row row :
       {Row{1, 9, 576, 4, 32, true}, Row{1, 11, 192, 8, 64, false}, Row{6, 5, 96, 4, 32, false},
        Row{2, 7, 128, 16, 0, true}, Row{1, 6, 60, 4, 10, false}, Row{12, 8, 64, 4, 32, false},
        Row{1, 301, 2048, 8, 64, true, Speed::native},
        Row{1, 77, 14336, 4, 32, true, Speed::native},
        Row{8, 130, 4096, 16, 0, false, Speed::native},
        Row{150, 136, 1088, 8, 64, false, Speed::native}}) {
    const std::string name =
        weft::format("candidates for {} bits {}x{}x{}", row.bits, row.rows, row.columns, row.depth);
    table.add(name, row.needs, [row](Trial& trial) {
      const Input x = trial.input({row.rows, row.depth}, f16);
      const Input gain = trial.input({row.depth}, f16, {0.5, 1.5});
      const Weight first = draw_weight(trial, row.columns, row.depth, row.bits, row.group);
      const Weight second = draw_weight(trial, row.columns, row.depth, row.bits, row.group);
      const auto layer = [row](const auto& y, const auto& g, const auto& a, const auto& b) {
        using nn::linear, nn::rms_norm;
        if (!row.is_gated) return linear(y, a);
        const auto normed = rms_norm(y, {row.depth}, g, 1e-5);
        return linear(normed, a) * linear(normed, b);
      };
      expect_each(
          trial, [&] { return layer(x.array, gain.array, first.values(), second.values()); },
          layer(x.host, gain.host, first.host, second.host));
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
