// Random numbers: the same on every device, and with the right distribution.

#include "weft/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "conformance/suite.h"

namespace weft::testing {
namespace {

constexpr int64_t draws = 20'001;

Tensor read(const Array& x) { return tensor(x.shape(), x.dtype(), x.to_vector<double>()); }

/// The Kolmogorov–Smirnov test. A true sample fails it about once in 100,000 keys.
void expect_distribution(Trial& t, const Array& x, double (*share_up_to)(double)) {
  std::vector<double> values = x.to_vector<double>();
  std::ranges::sort(values);
  double distance = 0;
  for (auto next = values.begin(); next != values.end();) {
    const double value = *next;
    next = std::upper_bound(next + 1, values.end(), value);
    const double share = static_cast<double>(next - values.begin()) / draws;
    const double gap = std::abs(share - share_up_to(value));
    if (!(gap <= distance)) distance = gap;
  }
  t.expect_true(distance < 2.5 / std::sqrt(draws),
                weft::format("a distance of {} is small", distance));
}

TEST_CASE("random numbers") {
  Table table;
  const random::Key key = random::key(7);
  table.add("random bits are the same on every device", [=](Trial& t) {
    const Device cpu = Device::open("cpu");
    t.expect(random::bits(key, {31, 33}, t.device()), read(random::bits(key, {31, 33}, cpu)));
    expect_distribution(t, random::bits(key, {draws}, t.device()),
                        [](double x) { return x * 0x1p-32; });
  });
  for (const DType dtype : float_types) {
    table.add(weft::format("random uniform {}", dtype), [=](Trial& t) {
      t.require(dtype);
      const Array x = random::uniform(key, {draws}, dtype, t.device());
      t.expect(x, read(random::uniform(key, {draws}, dtype, Device::open("cpu"))));
      expect_distribution(t, x, [](double value) { return value; });
      t.expect_true(
          std::ranges::all_of(x.to_vector<double>(), [](double v) { return v >= 0 && v < 1; }),
          "all lie in [0, 1)");
    });
    table.add(weft::format("random normal {}", dtype), [=](Trial& t) {
      t.require(dtype);
      const Array x = random::normal(key, {draws}, dtype, t.device());
      // The same bits pass through a few functions, and no draw reaches 8.
      const double error =
          8 * (reference::epsilon(dtype) + 32 * reference::epsilon(reference::compute_type(dtype)));
      t.expect(x, within(read(random::normal(key, {draws}, dtype, Device::open("cpu"))), error));
      expect_distribution(t, x, [](double v) { return std::erfc(-v / std::numbers::sqrt2) / 2; });
    });
  }
  for (const DType dtype : integer_types) {
    table.add(weft::format("random integers {}", dtype), [=](Trial& t) {
      const Array x = random::integers(key, 3, 10, {draws}, dtype, t.device());
      t.expect(x, read(random::integers(key, 3, 10, {draws}, dtype, Device::open("cpu"))));
      expect_distribution(t, x, [](double value) { return (value - 2) / 7; });
    });
  }
  table.add("random integers past 32 bits", [=](Trial& t) {
    expect_distribution(t, random::integers(key, -(1LL << 40), 1LL << 41, {draws}, i64, t.device()),
                        [](double value) { return (value * 0x1p-40 + 1) / 3; });
  });
  table.add("random categorical", [=](Trial& t) {
    const Input logits = t.upload(vector_of(f32, {0, std::log(3), -inf, std::log(6)}));
    const Array x = random::categorical(key, broadcast_to(logits.array, {draws, 4}));
    expect_distribution(t, x, [](double index) { return index == 0 ? 0.1 : index == 1 ? 0.4 : 1; });
    t.expect_true(std::ranges::count(x.to_vector<int64_t>(), 2) == 0, "-inf is never drawn");
  });
  table.add("random keys", [=](Trial& t) {
    const auto words = [&](random::Key given) {
      return random::bits(given, {64}, t.device()).to_vector<uint32_t>();
    };
    const auto first = words(key);
    const uint64_t kernels = t.device().counters().kernels_compiled;
    t.expect_true(words(key) == first, "a key repeats its numbers");
    t.expect_true(words(random::key(7 + (1ULL << 32))) != first, "a seed's high bits count");
    t.expect_true(words(fold_in(key, 0)) != words(fold_in(key, 1)), "folded keys differ");
    random::seed(3);
    const auto seeded = words(random::next_key());
    t.expect_true(words(random::next_key()) != seeded, "the sequence of keys moves on");
    random::seed(3);
    t.expect_true(words(random::next_key()) == seeded, "a seed restarts it");
    t.expect_true(t.device().counters().kernels_compiled == kernels, "a key compiles nothing");
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
