#include "weft/device.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <thread>

#include "backend/null.h"
#include "ops/device_check.h"
#include "ops/internals.h"
#include "support/devices.h"
#include "weft/error.h"
#include "weft/ops.h"

namespace weft {
namespace {

using Size = std::array<uint32_t, 3>;

TEST_CASE("devices: every one passes the known-answer check") {
  for (const testing::TestDevice& each : testing::test_devices(true)) {
    CAPTURE(each.name);
    CHECK_NOTHROW(check_known_answers(each.device));
    CHECK(each.device.is_available());
  }
}

TEST_CASE("devices: opening shares a handle, and building makes an instance") {
  const std::vector<DeviceInfo> devices = list_devices().devices;
  for (size_t index = 0; index < devices.size(); ++index) {
    const std::string& id = devices[index].id;
    CAPTURE(id);
    CHECK(Device::is_available(id));
    CHECK(Device::open(index) == Device::open(id));

    const Device built = DeviceBuilder().device(id).label("mine").memory_cap(1 << 20).build();
    CHECK(built != Device::open(id));
    CHECK(built.info().label == "mine");
    CHECK_THROWS_AS(asarray(std::vector<float>(1 << 19), built), MemoryError);
    const MemoryUsage before = built.memory();
    asarray(std::vector<float>(1000), built);
    built.synchronize();
    CHECK(built.memory().allocations == before.allocations + 1);
    CHECK(built.memory().frees == before.frees + 1);
    CHECK(built.memory().peak >= 4000);
  }
  CHECK_FALSE(Device::is_available("abacus"));
  CHECK_THROWS_AS(Device::open(devices.size()), DeviceError);
  CHECK(Device::best() == Device::open(0));
}

TEST_CASE("devices: the check leaves a built device untouched, however small its cap") {
  for (const DeviceInfo& info : list_devices().devices) {
    const Device built = DeviceBuilder().backend(info.backend).memory_cap(1024).build();
    CHECK(built.info().backend == info.backend);
    CHECK(built.memory().total == 1024);
    CHECK(built.counters().dispatches == 0);
  }
}

TEST_CASE("devices: several work at once, and arrays move between them") {
  const std::vector<testing::TestDevice> devices = testing::test_devices();
  std::vector<std::vector<int32_t>> results(devices.size());
  std::vector<std::thread> threads;
  threads.reserve(devices.size());
  for (size_t start = 0; start < devices.size(); ++start) {
    threads.emplace_back([&, start] {
      Array x = asarray(std::vector<int32_t>{1, -2, 3}, devices[start].device);
      for (size_t hop = 1; hop <= 5; ++hop) {
        x = x.to(devices[(start + hop) % devices.size()].device) * 2;
      }
      results[start] = x.to_vector<int32_t>();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const auto& result : results) CHECK(result == std::vector<int32_t>{32, -64, 96});
}

TEST_CASE("devices: a compatibility report counts each wanted feature once") {
  const DeviceInfo info{.id = "gpu", .features = {"f16", "i64"}, .api_features = {"VK_KHR_x"}};
  const Compatibility report = info.compatibility({"f16", "f64", "VK_KHR_x", "f16", "warp"});
  CHECK(report.supported == std::vector<std::string>{"f16", "VK_KHR_x"});
  CHECK(report.unsupported == std::vector<std::string>{"f64", "warp"});
  CHECK(report.score == 0.5);
  CHECK(report.summary == "gpu has 2 of 4 wanted features. It lacks f64, warp.");
  CHECK(info.compatibility({}).score == 1);
  CHECK_FALSE(info.limit(limit::max_bind_groups));
  CHECK_THROWS_AS(info.limit("max_speed"), ValueError);
}

TEST_CASE("devices: workgroup sizes follow the problem and the device's figures") {
  DeviceInfo gpu{.compute_units = 100,
                 .subgroup_sizes = SubgroupSizes{32, 32},
                 .limits = {{limit::max_compute_invocations_per_workgroup, 1024},
                            {limit::max_compute_workgroup_size_z, 64},
                            {limit::max_compute_workgroup_storage_size, 16384},
                            {limit::max_compute_workgroups_per_dimension, 65535}}};
  CHECK(gpu.suggest_workgroup_size({1'000'000}) == Size{256, 1, 1});
  CHECK(gpu.suggest_workgroup_size({8000}) == Size{64, 1, 1});
  CHECK(gpu.suggest_workgroup_size({100}) == Size{32, 1, 1});
  CHECK(gpu.suggest_workgroup_size({3}) == Size{4, 1, 1});
  CHECK(gpu.suggest_workgroup_size({0}) == Size{1, 1, 1});
  CHECK(gpu.suggest_workgroup_size({1920, 1080}) == Size{32, 8, 1});
  CHECK(gpu.suggest_workgroup_size({1, 1, 1'000'000}) == Size{1, 1, 64});
  CHECK(gpu.suggest_workgroup_size({30'000'000}) == Size{512, 1, 1});
  CHECK(gpu.suggest_workgroup_size({UINT64_MAX}) == Size{1024, 1, 1});
  CHECK(gpu.suggest_workgroup_size({.x = 1'000'000, .shared_bytes_per_thread = 200}) ==
        Size{64, 1, 1});
  CHECK_THROWS_AS(gpu.suggest_workgroup_size({.shared_bytes_per_thread = 20'000}), ValueError);
  gpu.compute_units.reset();
  CHECK(gpu.suggest_workgroup_size({8000}) == Size{256, 1, 1});
}

TEST_CASE("devices: batches fit a binding and half of the free memory, and come out even") {
  const Device narrow = Internals::adopt(backend::open_null({.max_buffer_bytes = 1 << 20}));
  CHECK(narrow.suggest_batch_size(10, 1024) == 10);
  CHECK(narrow.suggest_batch_size(4096, 1024) == 1024);
  CHECK(narrow.suggest_batch_size(1026, 1024) == 513);
  CHECK(narrow.suggest_batch_size(10, 2 << 20) == 1);
  CHECK(narrow.suggest_batch_size(0, 1024) == 0);
  CHECK(narrow.suggest_batch_size(10, 0) == 10);

  const Device small = DeviceBuilder().backend("cpu").memory_cap(1 << 20).build();
  CHECK(small.suggest_batch_size(4096, 1024) == 512);
  CHECK_THROWS_AS(small.suggest_batch_size(1, 2 << 20), MemoryError);
}

}  // namespace
}  // namespace weft
