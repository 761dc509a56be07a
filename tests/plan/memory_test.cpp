#include <doctest/doctest.h>

#include "plan/gpus.h"

namespace weft::testing {
namespace {

Array chain_of_matmuls(const Device& gpu) {
  const Array w = stored({256, 256}, gpu);
  Array x = w;
  for (int i = 0; i < 20; ++i) x = matmul(x, w);
  return x;
}

plan::Plan plan_of(const Array& array) {
  const std::vector outputs{Internals::node(array)};
  plan::KernelCache kernels;
  const auto& capabilities = outputs[0]->engine->device().capabilities();
  return plan::make_plan(plan::Snapshot(outputs), capabilities, {}, kernels).plan;
}

TEST_CASE("temporaries share memory once they are dead") {
  const Device gpu = large_gpu();
  const Array result = chain_of_matmuls(gpu);
  CHECK(explain(result).temporary_bytes == 2 * result.nbytes());
  change_options(gpu, [](plan::Options& options) { options.reuse = false; });
  CHECK(explain(result).temporary_bytes == 19 * result.nbytes());
}

TEST_CASE("an update happens in place only when nothing needs the old values") {
  const Device gpu = large_gpu();
  const Array row = stored({1, 64}, gpu);
  Array cache = stored({256, 64}, gpu);
  Array updated = update_slice(cache, row, 0, 3);
  CHECK(explain(updated).dispatches == 2);

  Array lazy_reader = cache + 1;
  cache = {};
  CHECK(explain(updated).dispatches == 2);
  lazy_reader = {};
  CHECK(explain(updated).dispatches == 1);

  CHECK(explain(updated).temporary_bytes == 0);
}

TEST_CASE("a held value that was fused away is stored when it is needed again") {
  const Array held = exp(stored({64}, large_gpu()));
  eval(held + 1);
  CHECK(explain(held).dispatches == 1);
  eval(held + 2);
  CHECK(explain(held).dispatches == 0);
}

TEST_CASE("a view of the application's memory is never replaced by a copy") {
  const Array shared = stored({4, 6}, large_gpu());
  Internals::node(shared)->external = true;
  const Array view = reshape(matrix_transpose(shared), {4, 6});
  eval({view, view * 2});
  CHECK(std::holds_alternative<graph::View>(Internals::node(view)->primitive));
  CHECK(std::holds_alternative<graph::View>(Internals::node(view)->inputs[0]->primitive));
}

TEST_CASE("other numbers reuse the plan, and other sizes the kernel") {
  const Device gpu = large_gpu();
  const Array x = stored({1024}, gpu);
  const Array longer = stored({4096}, gpu);
  eval(x * 2 + 1);
  const DeviceCounters before = gpu.counters();
  eval(x * 3 + 7);
  CHECK(gpu.counters().plans_built == before.plans_built);
  eval(longer * 2 + 1);
  CHECK(gpu.counters().plans_built == before.plans_built + 1);
  CHECK(gpu.counters().kernels_compiled == before.kernels_compiled);
}

TEST_CASE("a long chain is queued in pieces as it is built") {
  const Device gpu = large_gpu();
  Array x = stored({8}, gpu);
  const uint64_t before = gpu.counters().dispatches;
  for (int i = 0; i < 20000; ++i) x = -x;
  CHECK(gpu.counters().dispatches > before);
}

TEST_CASE("the checker notices a dropped barrier") {
  plan::Plan plan = plan_of(chain_of_matmuls(large_gpu()));
  CHECK_NOTHROW(plan::check_plan(plan));
  REQUIRE(plan.dispatches[7].barrier);
  plan.dispatches[7].barrier = false;
  CHECK_THROWS_WITH_AS(plan::check_plan(plan), doctest::Contains("dispatches 6 and 7 conflict"),
                       Error);
}

TEST_CASE("the checker notices live values that overlap") {
  const Array w = stored({256, 256}, large_gpu());
  const auto four_products = [&] { return matmul(matmul(w, w), matmul(matmul(w, w * 2), w)); };
  plan::Plan plan = plan_of(four_products());
  CHECK_NOTHROW(plan::check_plan(plan));
  // The first product is needed until the end. Let the third overwrite it.
  REQUIRE(plan.dispatches.size() == 4);
  plan.dispatches[2].bindings.back().slot = plan.dispatches[0].bindings.back().slot;
  CHECK_THROWS_WITH_AS(plan::check_plan(plan), doctest::Contains("should hold value"), Error);
}

}  // namespace
}  // namespace weft::testing
