// Arguments, results, grids and the lazy graph.

#include <numeric>

#include "backend/cpu/device.h"
#include "custom/kernel_helpers.h"
#include "ops/internals.h"
#include "weft/compile.h"

namespace weft::testing {
namespace {

using namespace kernel;

Kernel make_saxpy(int* traces = nullptr) {
  return {"saxpy", [traces](In<> x, InOut<> y, Value<> a) {
            if (traces) ++*traces;
            const auto i = global_id().x;
            when(i < x.size(), [&] { y[i] = a * x[i] + y[i]; });
          }};
}

Ints saxpy_of(const Ints& x, Ints y, int a) {
  for (size_t i = 0; i < x.size(); ++i) y[i] += a * x[i];
  return y;
}

TEST_CASE("a kernel is traced once for each type, and leaves its arguments as they were") {
  on_devices([](const Device& device) {
    int traces = 0;
    const Kernel saxpy = make_saxpy(&traces);
    for (const DType dtype : {f32, f16, i8, i64}) {
      for (const int count : {301, 0, 7}) {
        const Array x = astype(asarray(varied(count), device), dtype);
        const Array y = astype(asarray(varied(count, 1), device), dtype);
        const Array result = saxpy(x, y, count % 5);
        CHECK(result.dtype() == dtype);
        CHECK(ints(result) == saxpy_of(varied(count), varied(count, 1), count % 5));
        CHECK(ints(y) == varied(count, 1));
      }
    }
    CHECK(traces == 4);
  });
}

TEST_CASE("outputs, constants, views and a grid of two axes") {
  const Kernel turn(
      "turn",
      [](In<int> x, Out<bool> positive, Out<BFloat16> scaled, int factor, Value<int64_t> big) {
        const auto [column, row, layer] = global_id();
        when(row < x.shape(0) && column < x.shape(1), [&] {
          positive(column, row) = x(row, column) + big > (int64_t{1} << 40);
          scaled(column, row) = x(row, column) * factor + layer;
        });
      },
      [](const Arguments& in) {
        const Shape turned{in[0].array().shape(1), in[0].array().shape(0)};
        return Launch{.grid = turned, .outputs = {{turned}, {.shape = turned, .zeroed = false}}};
      });
  on_devices([&](const Device& device) {
    const Ints values = varied(19 * 21);
    const Array x = matrix_transpose(asarray(values, {19, 21}, device));
    for (const int factor : {1, -2}) {
      const std::vector<Array> results = turn.call({x, factor, int64_t{1} << 40});
      Ints positive;
      for (const int value : values) positive.push_back(value > 0);
      CHECK(results[0].shape() == Shape{19, 21});
      CHECK(ints(results[0]) == positive);
      CHECK(ints(results[1]) == saxpy_of(values, Ints(values.size()), factor));
    }
  });
}

TEST_CASE("more groups than an axis of the device's grid holds") {
  const Kernel number("number", [](Out<int> out) {
    const auto [x, y, z] = global_id();
    const auto size = grid_size();
    const auto place = (z * size.y + y) * size.x + x;
    out[place] = place;
  });
  for (const TestDevice& each : test_devices()) {
    CAPTURE(each.name);
    const int64_t wide = each.speed == Speed::simulated ? 37 : 65537;
    Ints expected(wide * 12);
    std::iota(expected.begin(), expected.end(), 0);
    const Launch launch{
        .groups = {wide, 1, 2}, .group = {2, 3}, .outputs = {{{wide * 12}}}, .device = each.device};
    CHECK(ints(number.with(launch)()) == expected);
  }
}

TEST_CASE("more arrays than the device binds") {
  constexpr int count = 70;
  std::vector<Parameter> parameters(count);
  parameters.resize(count + 9, {"", Role::out});
  const Kernel total("total", parameters, [](const std::vector<Traced>& all) {
    const auto i = global_id().x;
    Var sum = 0;
    for (int k = 0; k < count; ++k) sum += std::get<Buffer>(all[k]).load_or({i}, 0);
    for (int k = 0; k < 9; ++k) when(i < 3, [&] { std::get<Buffer>(all[count + k])[i] = sum + k; });
  });
  on_devices([&](const Device& device) {
    Arguments arguments;
    for (int k = 1; k <= count; ++k)
      arguments.emplace_back(asarray(Ints(k % 2 ? 3 : 2, k), device));
    const std::vector<Array> results = total.call(arguments);
    CHECK(ints(results[0]) == Ints{2485, 2485, 1225});
    CHECK(ints(results[8]) == Ints{2493, 2493, 1233});
  });
}

TEST_CASE("arrays larger than one buffer") {
  const Device device = Internals::adopt(backend::cpu::open_simulated_gpu({}, 4, 1024));
  const Kernel saxpy = make_saxpy();
  const Array x = asarray(varied(700), device);
  CHECK(ints(saxpy(x, asarray(varied(700, 1), device), 3)) ==
        saxpy_of(varied(700), varied(700, 1), 3));
  const Array large = asarray(varied(1100), device);
  check_raises<MemoryError>([&] { saxpy(large, large, 3); }, {"kernel saxpy", "8 buffers"});
}

TEST_CASE("a kernel with vectors follows the alignment of its rows") {
  const Kernel copy("copy", [](In<int> x, Out<int> y) {
    y.store_vector({local_index(), 0}, x.load_vector_or({local_index(), 4}, 4, -1));
  });
  const Kernel launched = copy.with({.groups = {1}, .group = {2}, .outputs = {{{2, 4}}}});
  on_devices([&](const Device& device) {
    const auto of_width = [&](int width) {
      return ints(launched(reshape(astype(arange(2 * width), i32).to(device), {2, width})));
    };
    CHECK(of_width(8) == Ints{4, 5, 6, 7, 12, 13, 14, 15});
    CHECK(of_width(4) == Ints(8, -1));
    CHECK(of_width(7) == Ints{4, 5, 6, -1, 11, 12, 13, -1});
  });
}

TEST_CASE("a kernel runs inside a compiled function, with a value from the device") {
  on_devices([](const Device& device) {
    const Kernel saxpy = make_saxpy();
    const auto function = compile([&](std::span<const Array> in) {
      return std::vector{saxpy(in[0], saxpy(in[0], in[0], 2), max(in[0])) + 1};
    });
    CHECK(ints(function(asarray(Ints{1, 2}, device))[0]) == Ints{6, 11});
    CHECK(ints(function(asarray(Ints{4, 3}, device))[0]) == Ints{29, 22});
  });
}

TEST_CASE("a kernel shows its code") {
  const Array x = asarray(Reals{1, 2}, Device::open("cpu"));
  const Kernel odd("a\n*/ name", [](InOut<float> y) { y[0] = 2; });
  CHECK(odd.wgsl({x}).starts_with("// a?*/ name\n"));
  CHECK(make_saxpy().wgsl({x, x, 2}).find("@compute @workgroup_size(256)") != std::string::npos);
  CHECK(make_saxpy().spirv({x, x, 2}).at(0) == 0x07230203);
}

TEST_CASE("wrong calls raise at the call") {
  const Array x = asarray(Reals{1, 2}, Device::open("cpu"));
  const Kernel scale =
      Kernel("scale", [](InOut<float> y, const Value<int>& by) { y[0] *= by; }).named({"y", "by"});
  check_raises<TypeError>([&] { scale(x); }, {"kernel scale", "2 arguments (y, by)", "got 1"});
  check_raises<TypeError>([&] { scale(astype(x, f16), 2); }, {"y takes f32", "got f16"});
  check_raises<TypeError>([&] { scale(2, x); }, {"y takes an array"});
  check_raises<TypeError>([&] { scale(x, 2.5); }, {"by takes i32"});
  check_raises<TypeError>([&] { scale(x, x); }, {"by takes a number", "(2,)"});
  check_raises<OverflowError>([&] { scale(x, int64_t{1} << 40); }, {"kernel scale"});
  check_raises<ValueError>([&] { scale.with({.group = {64, 64}})(x, 2); }, {"(64, 64)"});
  check_raises<ValueError>([&] { scale.with({.grid = {-1}})(x, 2); }, {"grid is (-1,)"});
  check_raises<ValueError>([&] { scale.with({.outputs = {{{2}}}})(x, 2); }, {"0 Out"});
  CHECK(ints(scale.with({.group = {1}}).with({.grid = {1}})(x, 3)) == Ints{3, 2});
}

}  // namespace
}  // namespace weft::testing
