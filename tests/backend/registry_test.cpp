#include "backend/registry.h"

#include <algorithm>

#include "backend/harness.h"
#include "backend/null.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

TEST_CASE("devices are listed best first, and each opens by its id") {
  const std::vector<DeviceInfo> devices = backend::list_devices().devices;
  CHECK(std::ranges::is_sorted(devices, {}, &DeviceInfo::kind));
  CHECK(std::ranges::count(devices, "cpu", &DeviceInfo::id) == 1);
  for (const DeviceInfo& info : devices) {
    CHECK(resolve_id(info.id) == info.id);
    CHECK(open_device(info.id)->info().name == info.name);
    CHECK(info.memory_bytes > 0);
  }
}

TEST_CASE("an unknown id is answered with the ones there are") {
  for (const char* id : {"", "cuda", "vulkan:", "vulkan:99", "vulkan:-1", "cpu:0", "{}"}) {
    CHECK_THROWS_WITH_AS(resolve_id(id), doctest::Contains("cpu ("), DeviceError);
  }
}

TEST_CASE("the null device counts memory, takes work and cannot be read") {
  const Target null{"null", open_null({.features = {.max_buffers = 3}})};
  CHECK(null.features().max_buffers == 3);
  const auto buffer = null.device->allocate(uint64_t{1} << 38);
  CHECK(null.device->memory().used == uint64_t{1} << 38);
  null.run(1, {1, 1, 1}, {buffer}, [] { lang::Span::buffer(0, u32).store(0, 1); });
  CHECK_THROWS_AS(null.device->read(*buffer, 0, 4), DeviceError);
}

}  // namespace
}  // namespace weft::backend::testing
