// Scaled dot-product attention.

#include "conformance/suite.h"
#include "ops/internals.h"
#include "plan/engine.h"
#include "support/reports.h"

namespace weft::testing {
namespace {

const std::vector<AttentionProblem> problems{
    // One query, as in decoding.
    {.keys = 1},
    {.keys = 37, .size = 8},
    {.group = 3, .keys = 70, .size = 20},
    {.dtype = f16, .group = 4, .keys = 256, .causal = true, .valid = 131},
    {.dtype = f16, .group = 4, .keys = 256, .causal = true, .valid = 1},
    {.dtype = bf16, .batch = 2, .keys = 90, .size = 128, .valid = 65, .valid_on_device = true},
    {.keys = 3001},
    {.dtype = f16, .heads = 1, .group = 8, .keys = 2048, .causal = true, .valid = 1500},
    {.keys = 2048, .size = 32, .causal = true, .window = 100, .valid = 1777},
    {.keys = 2048, .size = 32, .causal = true, .valid = 3, .valid_on_device = true},
    {.batch = 2, .keys = 700, .size = 80, .mask = Mask::padding},
    {.dtype = f16, .keys = 50, .size = 256},
    {.keys = 9, .size = 16, .causal = true},
    // A few.
    {.group = 2, .queries = 3, .keys = 300, .causal = true, .valid = 200},
    {.dtype = f64, .queries = 5, .keys = 41, .size = 20, .mask = Mask::additive},
    {.queries = 7, .keys = 33, .size = 7, .value_size = 13, .view = View::stepped},
    {.queries = 4, .keys = 19, .size = 300, .causal = true, .valid = 17},
    {.queries = 6, .keys = 19, .size = 16, .value_size = 300, .mask = Mask::boolean},
    {.queries = 5, .keys = 12, .size = 8, .causal = true, .valid = 3},
    // Many.
    {.batch = 2, .queries = 33, .keys = 45, .size = 8, .scale = 0.9},
    {.queries = 70, .keys = 70, .causal = true},
    {.dtype = f16, .group = 2, .queries = 70, .keys = 70, .causal = true},
    {.dtype = f16, .queries = 65, .keys = 31, .size = 20, .causal = true, .view = View::offset},
    {.dtype = f16, .queries = 35, .keys = 67, .value_size = 32, .mask = Mask::boolean},
    {.batch = 2, .group = 2, .queries = 35, .keys = 67, .size = 16, .mask = Mask::boolean},
    {.queries = 35, .keys = 67, .size = 16, .causal = true, .mask = Mask::additive},
    {.queries = 150, .keys = 150, .size = 16, .causal = true, .window = 37},
    {.dtype = f16, .queries = 40, .keys = 256, .causal = true, .window = 50, .valid = 201},
    {.queries = 40, .keys = 128, .size = 32, .causal = true, .valid = 77, .valid_on_device = true},
    {.dtype = f16, .queries = 20, .keys = 50, .size = 32, .view = View::transposed},
    {.dtype = f64, .queries = 34, .keys = 34, .size = 32, .causal = true},
};

/// Apart, because a software driver takes up to half a minute to compile each.
const std::vector<AttentionProblem> wide_problems{
    {.dtype = f16, .heads = 1, .queries = 128, .keys = 128, .size = 128},
    {.dtype = f16, .heads = 1, .queries = 33, .keys = 40, .size = 256, .mask = Mask::additive},
    {.heads = 1, .queries = 33, .keys = 40, .size = 256},
    {.dtype = bf16, .queries = 40, .keys = 100, .size = 80, .causal = true},
};

/// The edges of the kernels that keep the softmax in matrix tiles.
const std::vector<AttentionProblem> problems_for_tiles{
    {.dtype = f16, .heads = 1, .keys = 3001, .size = 128},
    {.dtype = f16, .group = 3, .keys = 600, .size = 80, .value_size = 48, .mask = Mask::padding},
    {.dtype = f16,
     .group = 2,
     .keys = 5500,
     .size = 32,
     .causal = true,
     .window = 70,
     .valid = 5431},
    {.dtype = bf16, .group = 2, .queries = 7, .keys = 77, .size = 16, .mask = Mask::additive},
    {.dtype = f16, .queries = 5, .keys = 45, .mask = Mask::boolean, .view = View::stepped},
    {.dtype = f16, .queries = 5, .keys = 12, .causal = true, .valid = 3, .scale = -0.5},
    {.dtype = f16, .heads = 19, .queries = 70, .keys = 70, .size = 16, .causal = true},
    {.dtype = f16, .queries = 30, .keys = 200, .size = 32, .causal = true, .valid = 21},
    {.dtype = f16, .heads = 1, .queries = 17, .keys = 300, .size = 32, .scale = 3},
    {.dtype = bf16, .batch = 2, .queries = 37, .keys = 37, .size = 48, .mask = Mask::padding},
    {.dtype = bf16, .queries = 37, .keys = 70, .size = 24, .causal = true},
};

const std::vector<AttentionProblem> large_problems{
    {.queries = 1024, .keys = 1024, .causal = true},
    {.dtype = f16, .heads = 1, .group = 2, .queries = 1000, .keys = 1024, .size = 128},
    {.dtype = f16, .group = 4, .keys = 8192, .causal = true, .valid = 8001},
};

TEST_CASE("attention of wide heads") {
  Table table(Widths::all);
  for (const auto& problem : wide_problems) table.add(attention_case(problem));
  table.run();
}

TEST_CASE("attention") {
  Table table(Widths::all);
  for (const auto& problem : problems) table.add(attention_case(problem));
  for (const auto& problem : large_problems) table.add(attention_case(problem), Speed::native);
  table.add("attention without a batch, on huge scores", [](Trial& t) {
    const Input x = t.input({3, 21, 16}, f32, {-30, 30});
    t.expect(nn::scaled_dot_product_attention(x.array, x.array, x.array),
             attention(x.host, x.host, x.host));
  });
  table.add("attention between the views of a model", [](Trial& t) {
    const Input x = t.input({2, 19, 3, 32}, f16);
    const Array heads = swapaxes(x.array, 1, 2);
    const Tensor want = swapaxes(x.host, 1, 2);
    const auto merge = [](const auto& y) { return reshape(swapaxes(y, 1, 2), {2, 19, 96}); };
    t.expect(merge(nn::scaled_dot_product_attention(heads * 4, -heads, heads)),
             merge(attention(want * 4, -want, want)));
  });
  table.run();
}

/// Only devices with a known layout of tiles have a choice.
void run_as_candidate(const std::vector<Case>& cases, size_t candidate) {
  for (const TestDevice& device : test_devices()) {
    plan::Engine& engine = Internals::engine(device.device);
    if (!engine.device().capabilities().features.quad_tiles) continue;
    const plan::Options usual = engine.options();
    plan::Options forced = usual;
    forced.candidate = candidate;
    engine.set_options(forced);
    Runner{.device = device.device, .device_name = device.name}.run(cases, check_report);
    engine.set_options(usual);
  }
}

TEST_CASE("every candidate attention") {
  std::vector<Case> cases;
  for (const auto& list : {problems, wide_problems, problems_for_tiles}) {
    for (const AttentionProblem& problem : list) {
      if (itemsize(problem.dtype) == 2) cases.push_back(attention_case(problem));
    }
  }
  SUBCASE("streamed") { run_as_candidate(cases, 0); }
  SUBCASE("large blocks") { run_as_candidate(cases, 1); }
  SUBCASE("middling blocks") { run_as_candidate(cases, 2); }
  SUBCASE("small blocks") { run_as_candidate(cases, 3); }
}

}  // namespace
}  // namespace weft::testing
