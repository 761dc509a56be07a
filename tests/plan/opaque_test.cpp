// Kernels that the planner does not look into, with several results.

#include "ops/opaque.h"

#include <doctest/doctest.h>

#include "lang/memory.h"
#include "plan/gpus.h"
#include "support/devices.h"

namespace weft::testing {
namespace {

using Floats = std::vector<float>;

/// Of four elements: `total + x`, which starts as `total`, and `x * x`.
std::vector<Array> add_and_square(const Array& x, const Array& total) {
  const auto body = [] {
    const lang::Value i = lang::local_index();
    const lang::Value value = lang::Span::buffer(0, f32).load(i);
    const lang::Span sums = lang::Span::buffer(1, f32);
    sums.store(i, sums.load(i) + value);
    lang::Span::buffer(2, f32).store(i, value * value);
  };
  static const auto code =
      std::make_shared<kernels::OpaqueCode>(lang::trace("add_and_square", {}, 4, body).kernel);
  return ops::call_opaque(
      "add_and_square",
      {.code = code, .results = {{{4}, f32, true}, {{4}, f32}}, .buffers = {{0}, {1}, {2}}},
      {.reads = {x}, .seeds = {total}}, x.device());
}

TEST_CASE("an opaque kernel runs once for all its results, and leaves its inputs as they were") {
  for (const TestDevice& each : test_devices()) {
    const Device& device = each.device;
    const Array x = asarray(Floats{1, 2, 3, 4}, device);
    const std::vector<Array> results = add_and_square(flip(x), x);
    CHECK(results[1].to_vector<float>() == Floats{16, 9, 4, 1});
    const uint64_t before = device.counters().dispatches;
    CHECK(results[0].to_vector<float>() == Floats{5, 5, 5, 5});
    CHECK(device.counters().dispatches == before);
    CHECK(x.to_vector<float>() == Floats{1, 2, 3, 4});

    const Array only_square = add_and_square(x + 1, x)[1];
    CHECK(only_square.to_vector<float>() == Floats{4, 9, 16, 25});
  }
}

TEST_CASE("an opaque kernel works in place on a seed that nothing else holds") {
  const Device device = portable_gpu();
  const Array x = stored({2, 2}, device, f32);
  Array total = stored({4}, device, f32);
  const Array kept = add_and_square(reshape(x, {4}), total)[0];
  CHECK(explain(kept).dispatches == 2);
  eval(kept);
  total = add_and_square(reshape(x, {4}), total)[0];
  CHECK(explain(total).dispatches == 1);
}

TEST_CASE("a compiled function may call an opaque kernel") {
  const Device device = test_device("cpu").device;
  const Variable total(zeros({4}, f32, device));
  const CompiledFunction step([&](std::span<const Array> x) {
    const std::vector<Array> results = add_and_square(x[0], total.get());
    total.set(results[0]);
    return std::vector{add_and_square(results[1], x[0])[0]};
  });
  CHECK(step(asarray(Floats{1, 2, 3, 4}, device))[0].to_vector<float>() == Floats{2, 6, 12, 20});
  CHECK(step(asarray(Floats{0, 1, 0, 2}, device))[0].to_vector<float>() == Floats{0, 2, 0, 6});
  CHECK(total.get().to_vector<float>() == Floats{1, 3, 3, 6});
}

}  // namespace
}  // namespace weft::testing
