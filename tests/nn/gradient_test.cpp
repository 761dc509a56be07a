// Gradients from C++. The Python tests compare every function's with PyTorch's.

#include <doctest/doctest.h>

#include <cmath>

#include "support/devices.h"
#include "weft/autocast.h"
#include "weft/autograd.h"
#include "weft/error.h"
#include "weft/nn.h"

namespace weft::testing {
namespace {

using Doubles = std::vector<double>;

Doubles wave(size_t count, double pace) {
  Doubles values(count);
  for (size_t i = 0; i < count; ++i) values[i] = std::sin(pace * static_cast<double>(i * i + 1));
  return values;
}

void check_near(const Array& actual, const Doubles& expected, double tolerance) {
  const Doubles values = actual.to_vector<double>();
  REQUIRE(values.size() == expected.size());
  for (size_t i = 0; i < values.size(); ++i) CHECK(std::abs(values[i] - expected[i]) <= tolerance);
}

TEST_CASE("grad takes arrays, vectors of them, and itself") {
  const Array x = asarray(Doubles{0.5}, test_device("cpu").device);
  const auto cube = [](const Array& a) { return a * a * a; };
  check_near(grad(cube)(x), {0.75}, 1e-15);
  check_near(grad(grad(cube))(x), {3}, 1e-15);

  const auto product = [](const std::vector<Array>& a, double scale) {
    return a[0] * exp(a[1]) * scale;
  };
  const auto [value, gradients] = value_and_grad(product)(std::vector{x, x}, 2.0);
  check_near(value, {std::exp(0.5)}, 1e-15);
  check_near(gradients[0], {2 * std::exp(0.5)}, 1e-15);
  check_near(gradients[1], {std::exp(0.5)}, 1e-15);
  CHECK_THROWS_WITH_AS(
      grad([](const Array& a) { return argmax(a); })(x * ones({2}, f64, x.device())),
      doctest::Contains("argmax"), ValueError);
}

TEST_CASE("under autocast, products are 16-bit and the gradients of variables are f32") {
  const Device device = test_device("cpu").device;
  const Variable weight(asarray(std::vector<float>{1, 2, 3, 4}, {2, 2}, device));
  const auto loss = [&](const Array& x) {
    const Autocast mixed(bf16);
    const Array y = nn::linear(x, weight.get());
    CHECK(y.dtype() == bf16);
    return sum(astype(y, f32));
  };
  const Array gradient = grad(loss, {weight})(asarray(std::vector<float>{5, 7}, device))[0];
  CHECK(gradient.dtype() == f32);
  check_near(gradient, {5, 7, 5, 7}, 0);
}

constexpr int cache_queries = 3;
constexpr int cache_room = 8;
constexpr int cache_length = 6;
constexpr int cache_window = 4;

/// The sum of the squares of attention's outputs, for heads of size 1.
double windowed_loss(const std::array<Doubles, 3>& x) {
  double loss = 0;
  for (int query = 0; query < cache_queries; ++query) {
    const int newest = cache_length - cache_queries + query;
    double total = 0;
    double output = 0;
    for (int key = std::max(newest - cache_window + 1, 0); key <= newest; ++key) {
      const double weight = std::exp(x[0][query] * x[1][key]);
      total += weight;
      output += weight * x[2][key];
    }
    loss += std::pow(output / total, 2);
  }
  return loss;
}

Doubles central_differences(std::array<Doubles, 3> x, size_t input) {
  constexpr double step = 1e-6;
  Doubles slopes;
  for (double& value : x[input]) {
    value += step;
    const double above = windowed_loss(x);
    value -= 2 * step;
    slopes.push_back((above - windowed_loss(x)) / (2 * step));
    value += step;
  }
  return slopes;
}

TEST_CASE("attention's gradients keep to the window, and ignore what lies past the key length") {
  std::array x{wave(cache_queries, 0.7), wave(cache_room, 1.1), wave(cache_room, 0.3)};
  x[1].back() = x[2].back() = NAN;
  const auto loss = [](const std::vector<Array>& a) {
    return sum(square(nn::scaled_dot_product_attention(
        a[0], a[1], a[2],
        {.is_causal = true, .key_length = cache_length, .window = cache_window})));
  };
  for (const char* name : {"cpu", "sim32"}) {
    std::vector<Array> inputs(x.size());
    std::ranges::transform(x, inputs.begin(), [&](const Doubles& values) {
      return expand_dims(
          asarray(std::vector<float>(values.begin(), values.end()), test_device(name).device), 1);
    });
    const std::vector<Array> gradients = grad(loss)(inputs);
    for (size_t i = 0; i < x.size(); ++i) check_near(gradients[i], central_differences(x, i), 1e-6);
  }
}

}  // namespace
}  // namespace weft::testing
