// The corners of the distributions. Their overall shapes are in the conformance suite.

#include "weft/random.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "weft/ops.h"

namespace weft {
namespace {

constexpr int64_t draws = 200'000;

Device cpu_device() { return Device::open("cpu"); }

/// Within five standard deviations of `probability`.
void check_share(const Array& events, double probability) {
  const auto count = static_cast<double>(std::ranges::count(events.to_vector<uint8_t>(), 1));
  CHECK(std::abs(count - draws * probability) <=
        5 * std::sqrt(draws * probability * (1 - probability)));
}

TEST_CASE("integers have no modulo bias") {
  // Taking a word modulo three quarters of its range would put half in the lowest third.
  const random::Key key = random::key(1);
  check_share(random::integers(key, 0, int64_t{3} << 30, {draws}, u32, cpu_device()) < (1 << 30),
              1.0 / 3);
  constexpr int64_t quarter = int64_t{1} << 62;
  const Array wide = random::integers(key, INT64_MIN, quarter, {draws}, i64, cpu_device());
  check_share(wide < -quarter, 1.0 / 3);
  check_share(wide >= quarter, 0);
  check_share(wide % 3 == 0, 1.0 / 3);
}

TEST_CASE("integers reach both ends of a type") {
  const Array bytes = random::integers(random::key(2), -128, 128, {draws}, i8, cpu_device());
  check_share(bytes == -128, 1.0 / 256);
  check_share(bytes == 127, 1.0 / 256);
  check_share(
      random::integers(random::key(2), INT32_MIN, int64_t{1} << 31, {draws}, i32, cpu_device()) < 0,
      0.5);
}

TEST_CASE("normal has its tails") {
  for (const DType dtype : {f32, f64}) {
    const Array x = random::normal(random::key(3), {draws}, dtype, cpu_device());
    check_share(abs(x) > 3, std::erfc(3 / std::sqrt(2.0)));
    check_share(isfinite(x), 1);
  }
}

TEST_CASE("neighbouring keys and places are independent") {
  const auto coin = [](random::Key key) {
    return random::uniform(key, {draws + 1}, f32, cpu_device()) < 0.5;
  };
  const auto from = [](const Array& x, int64_t first) { return slice(x, 0, first, first + draws); };
  const Array base = coin(random::key(4));
  check_share(from(base, 0) == from(base, 1), 0.5);
  check_share(from(base == coin(random::key(5)), 0), 0.5);
  check_share(from(base == coin(random::fold_in(random::key(4), 0)), 0), 0.5);
}

TEST_CASE("categorical draws a rare class as often as it should") {
  const Array logits = asarray(std::vector{0.0F, std::log(1e-3F)}, cpu_device());
  check_share(random::categorical(random::key(6), broadcast_to(logits, {draws, 2})) == 1,
              1e-3 / 1.001);
}

}  // namespace
}  // namespace weft
