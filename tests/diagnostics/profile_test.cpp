#include "weft/profile.h"

#include <doctest/doctest.h>

#include <set>

#include "plan/profiler.h"
#include "support/devices.h"
#include "weft/error.h"
#include "weft/nn/functional.h"

namespace weft::testing {
namespace {

Array stored(const Shape& shape, const Device& device) {
  return asarray(std::vector<float>(shape.elements(), 0.5F), shape, device);
}

std::vector<KernelProfile> profile_of(const Array& x) {
  const Profile profile;
  eval(x);
  return profile.kernels();
}

uint64_t floats_touched_by(const Array& x) {
  uint64_t bytes = 0;
  for (const KernelProfile& row : profile_of(x)) bytes += row.bytes;
  return bytes / sizeof(float);
}

TEST_CASE("a profile counts the elements that a kernel touches") {
  for (const TestDevice& each : test_devices()) {
    CAPTURE(each.name);
    const Device& device = each.device;
    const Array table = stored({500, 64}, device);
    const Array row = stored({64}, device);
    CHECK(floats_touched_by(table * table + row) == 2 * 500 * 64 + 64);
    CHECK(floats_touched_by(slice(table, 0, 0, 10) + 1) == 2 * 10 * 64);
    CHECK(floats_touched_by(sum(table, 1)) == 500 * 64 + 500);
    CHECK(floats_touched_by(cumulative_sum(table, 1)) == 2 * 500 * 64);
    CHECK(floats_touched_by(nn::linear(row, table)) == 500 * 64 + 64 + 500);

    const Array ids = asarray(std::vector<int32_t>{7, 400, 3}, device);
    CHECK(floats_touched_by(nn::embedding(ids, table)) == 3 + 2 * 3 * 64);

    Array cache = stored({500, 64}, device);
    cache = update_slice(cache, stored({1, 64}, device), 0, 17);
    CHECK(floats_touched_by(cache) == 2 * 64);
  }
}

TEST_CASE("a profile counts only the keys that attention sees") {
  for (const TestDevice& each : test_devices()) {
    CAPTURE(each.name);
    const Array query = stored({4, 1, 16}, each.device);
    const Array keys = stored({2, 256, 16}, each.device);
    const Array values = stored({2, 256, 16}, each.device);
    const auto keys_read = [&](nn::AttentionOptions options) {
      options.enable_gqa = true;
      const uint64_t all =
          floats_touched_by(nn::scaled_dot_product_attention(query, keys, values, options));
      return static_cast<double>(all - 2 * query.size()) / (2 * 2 * 16);
    };
    CHECK(keys_read({}) == 256);
    CHECK(keys_read({.key_length = 10}) == 10);
    CHECK(keys_read({.key_length = 200}) == 200);
    CHECK(keys_read({.is_causal = true, .key_length = 200, .window = 30}) == 30);
  }
}

TEST_CASE("a profile has a row for each kernel and shape, from its start to its stop") {
  for (const TestDevice& each : test_devices()) {
    CAPTURE(each.name);
    const Array x = stored({1, 64}, each.device);
    const Array up = stored({256, 64}, each.device);
    const Array down = stored({64, 256}, each.device);
    const auto run = [&] { return nn::linear(nn::linear(x, up), down).to_vector<float>(); };
    const std::vector<float> want(64, 64 * 0.25F * 256 * 0.5F);

    CHECK(run() == want);
    Profile profile;
    for (int call = 0; call < 3; ++call) CHECK(run() == want);
    profile.stop();
    CHECK(run() == want);

    std::set<std::string> shapes;
    for (const KernelProfile& row : profile.kernels()) {
      shapes.insert(row.shape);
      CHECK(row.device == each.device.id());
      CHECK(row.kernel.starts_with("matvec"));
      CHECK(row.calls == 3);
      CHECK(row.seconds > 0);
      CHECK(row.bytes == 3 * 4 * (64 + 64 * 256 + 256));
    }
    CHECK(shapes == std::set<std::string>{"f32 1x64 @ 64x256", "f32 1x256 @ 256x64"});
  }
}

TEST_CASE("one profile records at a time") {
  Profile first;
  CHECK_THROWS_AS(Profile(), ValueError);
  first.stop();
  const Profile second;
  first.stop();
  eval(stored({8}, Device::open("cpu")) + 1);
  CHECK(first.kernels().empty());
  CHECK(second.kernels().size() == 1);
}

TEST_CASE("the profiler's memory is bounded, and its totals stay whole") {
  const auto profiler =
      std::make_shared<plan::Profiler>(plan::Profiler::Limits{.events = 5, .rows = 3});
  plan::Profiler::activate(profiler);
  for (int64_t size = 2; size < 22; ++size) eval(stored({size}, Device::open("cpu")) + 1);
  profiler->deactivate();

  const plan::Profiler::Record record = profiler->record();
  CHECK(record.events.size() == 5);
  CHECK(record.dropped_events == 15);
  REQUIRE(record.rows.size() == 4);
  CHECK(record.rows[3].totals.shape == "other shapes");
  CHECK(record.rows[3].totals.calls == 17);
}

}  // namespace
}  // namespace weft::testing
