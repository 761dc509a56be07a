// Training from C++. The Python tests compare each part with PyTorch's.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/devices.h"
#include "weft/error.h"
#include "weft/nn.h"
#include "weft/optim.h"

namespace weft::testing {
namespace {

/// Least squares for `w` against a target, by clipped AdamW with a linear decay, in plain f64.
std::vector<double> fitted_on_host(const std::vector<float>& target, int steps) {
  const size_t size = target.size();
  std::vector<double> w(size), gradient(size), mean(size), square(size);
  for (int step = 1; step <= steps; ++step) {
    double norm = 0;
    for (size_t i = 0; i < size; ++i) {
      gradient[i] = 2 * (w[i] - target[i]) / static_cast<double>(size);
      norm = std::hypot(norm, gradient[i]);
    }
    const double lr = (step <= 5 ? 0.1 : 0.05) * (1 - (step - 1) / 20.0);
    for (size_t i = 0; i < size; ++i) {
      const double clipped = gradient[i] * std::min(1.0, 0.02 / (norm + 1e-6));
      mean[i] = 0.9 * mean[i] + 0.1 * clipped;
      square[i] = 0.999 * square[i] + 0.001 * clipped * clipped;
      const double spread = std::sqrt(square[i] / (1 - std::pow(0.999, step))) + 1e-8;
      w[i] = w[i] * (1 - lr * 0.01) - lr * mean[i] / (1 - std::pow(0.9, step)) / spread;
    }
  }
  return w;
}

TEST_CASE("a compiled training step is one plan, and follows AdamW's formula") {
  constexpr int steps = 10;
  std::vector<float> target(1031);
  for (size_t i = 0; i < target.size(); ++i) target[i] = 2 + std::sin(static_cast<float>(i));
  const std::vector<double> expected = fitted_on_host(target, steps);

  for (const TestDevice& tested : test_devices()) {
    CAPTURE(tested.name);
    const Device& device = tested.device;
    nn::Module model;
    const Variable w = model.register_parameter("w", zeros({std::ssize(target)}, f32, device));
    const optim::AdamW optimizer(model, {.lr = 0.1, .schedule = optim::linear_decay(20)});
    const optim::LossScaler scaler({}, device);
    const auto loss = [&](const Array& y) { return nn::mse_loss(w.get(), y); };
    const auto step = compile([&](std::span<const Array> batch) {
      const auto [value, gradients] = scaler.value_and_grad(loss, optimizer.parameters())(batch[0]);
      scaler.step(optimizer, optim::clip_grad_norm(gradients, 0.02).gradients);
      return std::vector{value};
    });

    const uint64_t plans = device.counters().plans_built;
    for (int i = 0; i < steps; ++i) {
      if (i == 5) optimizer.set_lr(0.05);
      step(asarray(target, device));
    }
    CHECK(device.counters().plans_built == plans + 1);
    CHECK_THROWS_AS(optimizer.step(std::vector{ones({2}, f32, device)}), ValueError);
    CHECK(optimizer.step_count().item<int>() == steps);
    const std::vector<double> actual = w.get().to_vector<double>();
    for (size_t i = 0; i < actual.size(); ++i) REQUIRE(std::abs(actual[i] - expected[i]) < 1e-5);
  }
}

}  // namespace
}  // namespace weft::testing
