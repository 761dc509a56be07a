#include "weft/registry.h"

#include <doctest/doctest.h>

#include <cmath>
#include <thread>

#include "support/devices.h"
#include "weft/error.h"
#include "weft/kernel.h"
#include "weft/nn/layers.h"
#include "weft/pipeline.h"

namespace weft::registry {
namespace {

using doctest::Contains;
using Floats = std::vector<float>;

const Device& host() { return testing::test_device("cpu").device; }
Array square_matrix(const Device& device = host()) {
  return asarray(Floats{1, -2, 3, -4}, {2, 2}, device);
}
Floats floats(const Value& value) { return value.array().to_vector<float>(); }

TEST_CASE("built-in functions take their arguments by position and by name") {
  const Array x = square_matrix();
  CHECK(floats(call("relu", {x})) == Floats{1, 0, 3, 0});
  CHECK(floats(call("nn.functional.relu", {x})) == Floats{1, 0, 3, 0});
  CHECK(floats(call("sum", {x}, {{"axis", 0}})) == Floats{4, -6});
  CHECK(call("reshape", {x, {4, 1}}).array().shape() == Shape{4, 1});
  CHECK(call("astype", {x, "int32"}).array().dtype() == i32);
  CHECK(call("top_k", {x, 1}).arrays().at(1).to_vector<int>() == std::vector{0, 0});
  CHECK(call("ones", {3}, {}, host()).array().device() == host());
  CHECK(describe("tril") == "tril(x: Array, k: int = 0) -> Array");
}

TEST_CASE("a wrong call says what is wrong") {
  const Array x = square_matrix();
  CHECK_THROWS_WITH_AS(get("sofmtax"), Contains("Did you mean Softmax or softmax?"), ValueError);
  CHECK_THROWS_WITH_AS(call("matmul", {x}), Contains("matmul: x2 is missing"), TypeError);
  CHECK_THROWS_WITH_AS(call("exp", {x, x}), Contains("takes 1 by position"), TypeError);
  CHECK_THROWS_WITH_AS(call("sum", {x}, {{"axes", 0}}), Contains("Did you mean axis"), TypeError);
  CHECK_THROWS_WITH_AS(call("sum", {x, 0}, {{"axis", 0}}), Contains("given twice"), TypeError);
  CHECK_THROWS_WITH_AS(call("tril", {x, 0.5}), Contains("k is 0.5, and must be int"), TypeError);
  CHECK_THROWS_WITH_AS(call("relu", {x, true}), Contains("assigns to input"), ValueError);
  CHECK_THROWS_AS(call("sum", {x, 7}), AxisError);
}

TEST_CASE("run leaves assignments among the arguments") {
  const Operation relu = get("relu");
  Values arguments = relu.signature().bind("relu", {square_matrix()}, {{"inplace", true}});
  relu.run(arguments);
  CHECK(floats(arguments[0]) == Floats{1, 0, 3, 0});
}

TEST_CASE("signatures are read and printed in Python's notation") {
  const std::string text =
      "(x: Array | None, a: float = -0.25, *rest: int, m: str = 'a, b', t=(1, 2), **more) -> (p, "
      "q)";
  CHECK(to_string(Signature::parse(text)) == text);
  CHECK(Signature::parse("eps=1.5e-7").parameters[0].default_value->as<double>() == 1.5e-7);
  for (const char* wrong : {"x: Tensor", "x y", "x, x", "x='a", "x=nonsense", "(x", "x ->", ","}) {
    CHECK_THROWS_AS(Signature::parse(wrong), ValueError);
  }
  CHECK_THROWS_AS(Signature::parse("x=" + std::string(1'000'000, '(')), ValueError);
  CHECK_THROWS_AS(Signature::parse("x=1.5e-9223372036854775808"), ValueError);
  CHECK_THROWS_AS(Operation("x, y", [](const Array& x) { return x; }), ValueError);
}

TEST_CASE("names are added, replaced, removed and restored") {
  const Array x = square_matrix();
  add("scale", {"x: Array, by: float = 2", [](const Array& a, double by) { return a * by; }});
  CHECK(floats(call("scale", {x})) == Floats{2, -4, 6, -8});
  CHECK_THROWS_WITH_AS(add("scale", get("exp")), Contains("replace"), ValueError);
  CHECK_THROWS_AS(replace("scales", get("exp")), ValueError);
  CHECK_THROWS_AS(restore("scale"), ValueError);
  remove("scale");
  CHECK(!contains("scale"));

  const Pipeline before = PipelineBuilder().step("relu").build();
  replace("relu", [](const Array& a) { return -a; });
  CHECK(floats(call("relu", {x})) == Floats{-1, 2, -3, 4});
  CHECK(floats(before(x)) == Floats{1, 0, 3, 0});
  remove("relu");
  CHECK_THROWS_WITH_AS(get("relu"), Contains("restore"), ValueError);
  restore("relu");
  CHECK(floats(call("relu", {x})) == Floats{1, 0, 3, 0});
}

TEST_CASE("a name that is being replaced is always found") {
  add("changing", get("abs"));
  std::thread writer([] {
    for (int i = 0; i < 500; ++i) replace("changing", get(i % 2 == 0 ? "exp" : "abs"));
  });
  int found = 0;
  for (int i = 0; i < 500; ++i) found += get("changing").name() == "changing" ? 1 : 0;
  writer.join();
  remove("changing");
  CHECK(found == 500);
}

TEST_CASE("kernels, maps, modules and layers are steps") {
  using namespace kernel;
  const Kernel saxpy("saxpy", [](In<float> x, kernel::Value<float> a, Out<float> y) {
    const auto i = global_id().x;
    when(i < x.size(), [&] { y[i] = a * x[i] + 1.0F; });
  });
  add("saxpy", saxpy.named({"x", "a", "y"}));
  const auto cube = [](const Array& x) { return map([](const Expr& v) { return v * v * v; }, x); };
  const nn::Named<Array> weights{{"weight", asarray(Floats{1, 1}, {1, 2}, host())}};
  const Pipeline pipeline = PipelineBuilder()
                                .step("saxpy", {}, {{"a", 2}})
                                .step(cube)
                                .step(nn::share(nn::ReLU()))
                                .step("Linear", {2, 1}, {{"bias", false}, {"weights", weights}})
                                .build();
  remove("saxpy");
  for (const auto& each : testing::test_devices()) {
    const Value result = pipeline({square_matrix()}, {}, each.device);
    CHECK(result.array().device() == each.device);
    CHECK(floats(result) == Floats{27, 343});
  }
}

TEST_CASE("a pipeline fuses, and plans once") {
  const Pipeline dense = PipelineBuilder()
                             .step("matmul", {square_matrix()})
                             .step("add", {asarray(Floats{10, 0}, host())})
                             .step("relu")
                             .step("add", {Ref{"x"}})
                             .build();
  for (const auto& each : testing::test_devices()) {
    const Array x = square_matrix(each.device);
    CHECK(floats(dense(x)) == Floats{6, 4, 4, 6});
    const DeviceCounters before = each.device.counters();
    dense(x);
    CHECK(each.device.counters().dispatches == before.dispatches + 1);
    CHECK(each.device.counters().plans_built == before.plans_built);
    CHECK(dense.explain({x}).dispatches == 1);
  }
}

TEST_CASE("a step that does not fit is not added") {
  PipelineBuilder builder(host());
  builder.input("x", Shape{5, 3}).step("relu");
  CHECK_THROWS_WITH_AS(builder.step("matmul", {square_matrix()}),
                       Contains("Pipeline: step 2: matmul"), ValueError);
  CHECK_THROWS_WITH_AS(builder.step("gleu"), Contains("gelu"), ValueError);
  CHECK_THROWS_WITH_AS(builder.step("add", {Ref{"y"}}), Contains("named 'y'"), ValueError);
  const Pipeline pipeline = builder.step("top_k", {1}).pick("values").build();
  CHECK(floats(pipeline(square_matrix())) == Floats{1, 3});
}

}  // namespace
}  // namespace weft::registry
