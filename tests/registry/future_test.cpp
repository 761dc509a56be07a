#include "weft/future.h"

#include <doctest/doctest.h>

#include <atomic>
#include <limits>

#include "ops/internals.h"
#include "support/devices.h"
#include "support/spied_device.h"
#include "weft/autocast.h"
#include "weft/error.h"
#include "weft/ops.h"

namespace weft {
namespace {

/// Holds the threads that pass until it is opened.
struct Gate {
  void pass() {
    reached = true;
    reached.notify_all();
    opened.wait(false);
  }
  void open() {
    opened = true;
    opened.notify_all();
  }

  std::atomic<bool> reached = false;
  std::atomic<bool> opened = false;
};

class GatedDevice : public testing::SpiedDevice {
 public:
  backend::Ticket submit(std::span<const backend::Dispatch> dispatches) override {
    gate.pass();
    return SpiedDevice::submit(dispatches);
  }

  Gate gate;
};

constexpr Timeout at_once{0};
constexpr Timeout no_limit{std::numeric_limits<double>::infinity()};

TEST_CASE("a call keeps its caller's autocast") {
  const Array x = ones({2, 2}, f32, Device::open("cpu"));
  {
    const Autocast half(f16);
    CHECK(call_async("matmul", {x, x}).get().array().dtype() == f16);
  }
  CHECK(call_async("matmul", {x, x}).get().array().dtype() == f32);
}

TEST_CASE("many calls are in flight together") {
  const Pipeline doubled = PipelineBuilder().step("multiply", {2}).build();
  for (const auto& each : testing::test_devices()) {
    const AsyncOptions options{.device = each.device, .timeout = no_limit};
    std::vector<Future<registry::Value>> futures;
    for (int i = 0; i < 40; ++i) {
      const Array x = asarray(std::vector{i}, testing::test_device("cpu").device);
      futures.push_back(i % 2 == 0 ? call_async("add", {x, i}, {}, options)
                                   : call_async(doubled, {x}, {}, options));
    }
    for (int i = 0; i < 40; ++i) {
      const Array result = futures[i].get().array();
      CHECK(futures[i].ready());
      CHECK(result.device() == each.device);
      CHECK(read_async({result}, no_limit).get().at(0).to_vector<int>() == std::vector{2 * i});
    }
  }
}

TEST_CASE("a timeout frees nothing that the device uses, and leaves it usable") {
  const auto gated = std::make_shared<GatedDevice>();
  const Device device = Internals::adopt(gated);
  std::weak_ptr<graph::Node> input;
  const auto future = [&] {
    const Array x = asarray(std::vector<float>{1, 2}, device);
    input = Internals::node(x);
    return call_async("square", {x}, {}, {.timeout = at_once});
  }();
  gated->gate.reached.wait(false);
  CHECK(!future.ready());
  CHECK(!future.wait(at_once));
  CHECK_THROWS_WITH_AS(future.get(), doctest::Contains("square: no result"), TimeoutError);
  CHECK(!input.expired());

  gated->gate.open();
  const Array result = future.get(no_limit).array();
  CHECK((result + 1).to_vector<float>() == std::vector<float>{2, 5});
}

TEST_CASE("stuck work can be cancelled, and holds up no other") {
  const auto gate = std::make_shared<Gate>();
  const Future<int> stuck("stuck", [gate] {
    gate->pass();
    return 1;
  });
  gate->reached.wait(false);
  const Future<int> other("other", [] { return 2; });
  CHECK(other.get(no_limit) == 2);
  CHECK(!other.cancel());
  CHECK(stuck.cancel());
  CHECK_THROWS_AS(stuck.get(), Cancelled);
  gate->open();
}

TEST_CASE("the default timeout is 30 s, and can be set") {
  CHECK(default_timeout() == std::chrono::seconds(30));
  CHECK_THROWS_AS(set_default_timeout(Timeout(-1)), ValueError);
  const auto gate = std::make_shared<Gate>();
  set_default_timeout(at_once);
  const Future<int> future("gated", [gate] {
    gate->pass();
    return 1;
  });
  set_default_timeout(std::chrono::seconds(30));
  CHECK_THROWS_AS(future.get(), TimeoutError);
  gate->open();
  CHECK(future.get(no_limit) == 1);
}

TEST_CASE("errors come from get") {
  CHECK_THROWS_AS(call_async("matmul", {1}).get(no_limit), TypeError);
  CHECK_THROWS_AS(call_async("matmull", {}), ValueError);
}

}  // namespace
}  // namespace weft
