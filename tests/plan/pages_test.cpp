// Arrays larger than one buffer, on a simulated GPU with 8 bindings of 1 KiB.

#include <doctest/doctest.h>

#include "backend/cpu/device.h"
#include "diagnostics/testing/arithmetic.h"
#include "diagnostics/testing/layers.h"
#include "diagnostics/testing/trial.h"
#include "plan/gpus.h"
#include "support/devices.h"

namespace weft::testing {
namespace {

void on_small_buffers(const std::function<void(Trial&)>& body) {
  const Device gpu =
      Internals::adopt(backend::cpu::open_simulated_gpu({.max_threads = 256}, 4, 1024));
  change_options(gpu, [](plan::Options& options) { options.check = true; });
  Trial trial("pages", gpu, "small buffers");
  body(trial);
  trial.compare_pending();
  CHECK(trial.report() == "");
}

TEST_CASE("elementwise work on many pages is cut to fit") {
  on_small_buffers([](Trial& t) {
    for (const DType dtype : {f32, f16, i8, i64}) {
      const Input x = t.input({70, 90}, dtype);
      const Input y = t.input({70, 90}, dtype, View::transposed);
      const Input z = t.input({70, 90}, dtype, View::flipped);
      CHECK(explain(x.array + y.array).dispatches > 1);
      t.expect(x.array, x.host);
      t.expect(slice(x.array, 0, 11, 50), slice(x.host, 0, 11, 50));
      t.expect_same(
          [](const auto& a, const auto& b, const auto& c) { return maximum(a, minimum(b, c)); }, x,
          y, z);
    }
    t.expect(arange(5000, i32, t.device()),
             reference::tabulate({5000}, i32, [](int64_t i) { return static_cast<double>(i); }));
  });
}

TEST_CASE("sums and products run across pages") {
  on_small_buffers([](Trial& t) {
    const Input wide = t.input({60, 200});
    t.expect_same([](const auto& x) { return sum(x, 1); }, wide);
    t.expect(nn::softmax(wide.array, 1), reference::softmax(wide.host, 1));
    t.expect_same([](const auto& x) { return sum(x * 2); }, t.input({1100}));
    t.expect_same([](const auto& x) { return cumulative_sum(x, 1); }, t.input({40, 100}));
    t.expect_same([](const auto& x) { return argsort(x, 1); }, t.input({3, 100}, f16));
    const Input weights = t.input({300, 48}, f32);
    for (const int64_t rows : {1, 20}) {
      const Input x = t.input({rows, 48});
      t.expect(nn::linear(x.array, weights.array), reference::linear(x.host, weights.host));
    }
  });
}

TEST_CASE("lookups, updates and attention run across pages") {
  on_small_buffers([](Trial& t) {
    const Input table = t.input({60, 16});
    const Input ids = t.input({25}, i32, {0, 59});
    t.expect(nn::embedding(ids.array, table.array), reference::embedding(ids.host, table.host));
    const Input rows = t.input({5, 16});
    t.expect_same([](const auto& x, const auto& y) { return update_slice(x, y, 0, 30); }, table,
                  rows);
    const Input heads = t.input({12, 2, 4, 16});
    t.expect(nn::scaled_dot_product_attention(heads.array, heads.array, heads.array),
             reference::attention(heads.host, heads.host, heads.host));
  });
}

TEST_CASE("a sum over more pages than can be bound is refused, and the device stays usable") {
  on_small_buffers([](Trial& t) {
    const Input x = t.input({5000});
    t.expect_error<MemoryError>("sum", [&] { eval(sum(x.array)); }, {"5000", "in pieces"});
    t.expect_same([](const auto& y) { return y + 1; }, x);
  });
}

TEST_CASE("a sort is refused in the same way if its scratch is what cannot be bound") {
  const Array x = stored({110'000'000}, portable_gpu(), u8);
  CHECK_THROWS_WITH_AS(explain(argsort(x)), doctest::Contains("in pieces"), MemoryError);
}

TEST_CASE("at WebGPU's default limits, 33,792,000 floats take two bindings") {
  const Array x = stored({33'792'000}, portable_gpu(), f32);
  const std::string code = explain(x * 2).code;
  CHECK(code.find("= buffer 3") != std::string::npos);
  CHECK(code.find("= buffer 4") == std::string::npos);
}

}  // namespace
}  // namespace weft::testing
