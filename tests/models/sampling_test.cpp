#include "models/language/sampling.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/devices.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

struct Distribution {
  Sampling sampling;
  std::vector<double> weights;  // worked out by hand, and not normalised
};

const std::vector<float> probabilities{0.1F, 0.4F, 0.05F, 0.3F, 0.15F};

const std::vector<Distribution> distributions{
    {{.temperature = 0}, {0, 1, 0, 0, 0}},
    {{.temperature = 1}, {10, 40, 5, 30, 15}},
    {{.temperature = 0.5}, {100, 1600, 25, 900, 225}},
    {{.temperature = 1, .top_k = 3}, {0, 40, 0, 30, 15}},
    {{.temperature = 1, .top_k = 99}, {10, 40, 5, 30, 15}},
    // The token that crosses top_p is kept.
    {{.temperature = 1, .top_p = 0.8}, {0, 40, 0, 30, 15}},
    // Temperature and top_k come first: after either, two tokens reach 0.8.
    {{.temperature = 0.5, .top_p = 0.8}, {0, 1600, 0, 900, 0}},
    {{.temperature = 1, .top_k = 3, .top_p = 0.8}, {0, 40, 0, 30, 0}},
};

}  // namespace

TEST_CASE("sampling: tokens are drawn with the right probabilities") {
  for (const auto& target : testing::test_devices()) {
    const int64_t draws = target.speed == testing::Speed::simulated ? 400 : 8000;
    const Array logits = broadcast_to(log(asarray(probabilities, target.device)), {draws, 5});
    for (const Distribution& expected : distributions) {
      INFO(target.name, ", case ", &expected - distributions.data());
      const auto tokens =
          sample(logits, expected.sampling, ops::run_time_key(random::key(7), target.device))
              .to_vector<int32_t>();
      const double total = std::reduce(expected.weights.begin(), expected.weights.end());
      for (int32_t token = 0; token < 5; ++token) {
        const double chance = expected.weights[token] / total;
        const double share = static_cast<double>(std::ranges::count(tokens, token)) / draws;
        CHECK(std::abs(share - chance) <= 4.5 * std::sqrt(chance * (1 - chance) / draws));
      }
    }
  }
}

TEST_CASE("sampling: NaN and overflow give no token, and a hidden token is not a fault") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector<float> rows{1, std::nanf(""), 2, 1, infinity, 2, -infinity, -infinity, 2};
  for (const auto& target : testing::test_devices()) {
    for (const Distribution& each : distributions) {
      INFO(target.name, ", case ", &each - distributions.data());
      const Array tokens = sample(asarray(rows, {3, 3}, target.device), each.sampling,
                                  ops::run_time_key({}, target.device));
      CHECK(tokens.to_vector<int32_t>() == std::vector{no_token, no_token, 2});
    }
  }
}

}  // namespace weft::models
