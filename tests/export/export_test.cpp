#include "weft/export.h"

#include <doctest/doctest.h>

#include <stdexcept>

#include "export/names.h"
#include "io/scratch.h"
#include "support/devices.h"
#include "weft/weft.h"

namespace weft {
namespace {

TEST_CASE("every scalar operation has a name in the file format") {
  const size_t named = exported::scalar_functions().size();
  for (size_t op = 0; op < named; ++op) {
    CHECK_NOTHROW(
        exported::row_for(exported::scalar_functions(), static_cast<kernels::ScalarOp>(op)));
  }
  CHECK_THROWS_AS(to_string(static_cast<kernels::ScalarOp>(named)), std::out_of_range);
}

TEST_CASE("a file made on one device runs on each, by position and by name") {
  const Scratch scratch;
  const std::filesystem::path path = scratch.path() / "f.weft";
  const Device cpu = Device::open("cpu");
  const Variable scale(asarray(std::vector<float>{2, 3}, cpu));
  const auto function = [&](std::span<const Array> in) {
    return std::vector{in[0] * scale.get() - in[1]};
  };
  Exporter()
      .add(function, std::vector{zeros({2}, f32, cpu), full({}, 9, f32, cpu)})
      .add(function, std::vector{zeros({2, 2}, f32, cpu), full({}, 9, f32, cpu)})
      .save(path, {.input_names = {"x", "shift"}, .output_names = {"y"}});
  CHECK(load_safetensors(path, cpu).size() == 1);
  CHECK(to_string(exported_signatures(path)[0]) == "(x: f32 (2,), shift: f32 ()) -> (y: f32 (2,))");

  for (const testing::TestDevice& each : testing::test_devices()) {
    const Device& device = each.device;
    const ExportedFunction loaded = load_exported(path, device);
    const Array x = asarray(std::vector<float>{1, 2, 3, 4}, {2, 2}, device);
    const Array one = full({}, 1, f32, device);
    CHECK(loaded(x, one)[0].to_vector<float>() == std::vector<float>{1, 5, 5, 11});
    const NamedArrays named = loaded.run({{"shift", one + one}, {"x", sum(x, 0)}});
    CHECK(named[0].first == "y");
    CHECK(named[0].second.to_vector<float>() == std::vector<float>{6, 16});
    CHECK_THROWS_AS(loaded(x), ValueError);
    CHECK_THROWS_AS(loaded(x, x), ValueError);
    CHECK_THROWS_AS(loaded(astype(x, i32), one), TypeError);
  }
}

TEST_CASE("f64 is refused as it loads, on a device without it") {
  const Scratch scratch;
  const auto widened = [](std::span<const Array> in) {
    return std::vector{astype(sin(astype(in[0], f64)), f32)};
  };
  export_function(widened, {zeros({2}, f32, Device::open("cpu"))}, scratch.path() / "f.weft");
  CHECK_THROWS_AS(load_exported(scratch.path() / "f.weft", testing::test_device("sim0").device),
                  TypeError);
}

}  // namespace
}  // namespace weft
