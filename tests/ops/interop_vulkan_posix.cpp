#include <doctest/doctest.h>

#include <algorithm>
#include <future>
#include <numeric>

#include "../../examples/vulkan_application.h"
#include "core/os.h"
#include "ops/interop.h"
#include "scoped_variable.h"
#include "weft/weft.h"

namespace weft {
namespace {

using doctest::Contains;
using Floats = std::vector<float>;

/// Under WEFT_VALIDATE the layers watch the application too, and what they print fails the suite.
Application start(const std::function<void(VkDeviceCreateInfo&)>& change = {}) {
  const bool validate = os::environment("WEFT_VALIDATE").value_or("0") != "0";
  const ScopedVariable layers("VK_INSTANCE_LAYERS", validate ? "VK_LAYER_KHRONOS_validation" : "");
  return Application(change);
}

Device adopt(const Application& application, const vulkan::AdoptOptions& options = {}) {
  return vulkan::adopt(application.handles(), Application::api_version, application.device_info(),
                       options);
}

struct Shared {
  Shared() { std::iota(buffer.values.begin(), buffer.values.end(), 0); }

  Array wrap(VkDeviceSize offset, const Shape& shape, DType dtype = f32) const {
    return vulkan::wrap(device, buffer.info, offset, shape, dtype);
  }
  Floats read(const vulkan::ExposedBuffer& exposed) {
    const Application::Buffer target = application.create_buffer(exposed.size / sizeof(float));
    application.copy(exposed, target);
    return {target.values.begin(), target.values.end()};
  }

  Application application = start();
  Application::Buffer buffer = application.create_buffer(18);
  Device device = adopt(application);
};

TEST_CASE("vulkan interop: a device that Weft opened gives out working handles") {
  const Device device = Device::open("vulkan");
  const vulkan::Handles handles = vulkan::handles(device);
  const auto find = [&](const char* name) {
    return handles.get_instance_proc_addr(handles.instance, name);
  };
  VkPhysicalDeviceProperties properties{};
  reinterpret_cast<PFN_vkGetPhysicalDeviceProperties>(find("vkGetPhysicalDeviceProperties"))(
      handles.physical_device, &properties);
  CHECK(device.info().name == properties.deviceName);
  VkQueue queue = VK_NULL_HANDLE;
  reinterpret_cast<PFN_vkGetDeviceQueue>(find("vkGetDeviceQueue"))(handles.device,
                                                                   handles.queue_family, 0, &queue);
  CHECK(queue == handles.queue);

  const Array x = asarray(Floats{1, 2}, device);
  std::unique_lock lock(*handles.queue_mutex);
  auto doubled = std::async(std::launch::async, [&] { return (x * 2).to_vector<float>(); });
  CHECK(doubled.wait_for(std::chrono::milliseconds(200)) == std::future_status::timeout);
  lock.unlock();
  CHECK(doubled.get() == Floats{2, 4});
  CHECK_THROWS_WITH_AS(vulkan::handles(Device::open("cpu")), Contains("cpu is not a Vulkan device"),
                       DeviceError);
}

TEST_CASE("vulkan interop: an adopted device uses only what is enabled") {
  const Application application = start();
  const Device device = adopt(application, {.label = "scene", .memory_cap = 1 << 20});
  CHECK(vulkan::handles(device).device == application.handles().device);
  CHECK(device.info().api_features == FeatureSet{"bufferDeviceAddress", "timelineSemaphore"});
  CHECK_FALSE(device.supports(f64));
  CHECK(ops::backend_of(device).capabilities().features.subgroup_size == 0);
  const Array x = astype(asarray(Floats{1, 2, 3, 4}, {2, 2}, device), f16);
  CHECK(matmul(x, x).to_vector<float>() == Floats{7, 10, 15, 22});
  CHECK_THROWS_WITH_AS(asarray(Floats(1 << 19), device),
                       Contains("vulkan:adopted (scene) is out of memory"), MemoryError);
}

TEST_CASE("vulkan interop: features count in the structures of their extensions too") {
  VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, &timelines, VK_TRUE};
  const VkPhysicalDeviceFeatures2 core{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &addresses, {.shaderInt64 = VK_TRUE}};
  const Application application = start([&](VkDeviceCreateInfo& info) { info.pNext = &core; });
  const Device device = adopt(application);
  CHECK(device.info().has(feature::i64));
  CHECK((asarray(std::vector<int64_t>{int64_t{1} << 40}, device) + 5).item<int64_t>() ==
        1099511627781);
}

TEST_CASE("vulkan interop: adopt lists what is missing") {
  const Application application = start([](VkDeviceCreateInfo& info) { info.pNext = nullptr; });
  CHECK_THROWS_WITH_AS(adopt(application),
                       Contains("bufferDeviceAddress, the feature timelineSemaphore"), DeviceError);
  const VkDeviceCreateInfo& info = application.device_info();
  vulkan::Handles handles = application.handles();
  CHECK_THROWS_WITH_AS(vulkan::adopt(handles, VK_API_VERSION_1_1, info), Contains("Vulkan 1.2"),
                       DeviceError);
  handles.queue_family = 99;
  CHECK_THROWS_WITH_AS(vulkan::adopt(handles, VK_API_VERSION_1_2, info),
                       Contains("a compute queue"), DeviceError);
  handles.queue = VK_NULL_HANDLE;
  CHECK_THROWS_WITH_AS(vulkan::adopt(handles, VK_API_VERSION_1_2, info), Contains("null: queue"),
                       ValueError);
}

TEST_CASE_FIXTURE(Shared, "vulkan interop: work on a wrapped buffer runs at once") {
  const Array x = wrap(16, {2, 3});
  CHECK(device.memory().used == 0);
  CHECK(x.to_vector<float>() == Floats{4, 5, 6, 7, 8, 9});
  const Array row = slice(x, 0, 1, 2);
  const Array doubled = x * 2;
  const Array of_view = row + 1;
  device.synchronize();

  std::ranges::fill(buffer.values, -1);
  CHECK(doubled.to_vector<float>() == Floats{8, 10, 12, 14, 16, 18});
  CHECK(of_view.to_vector<float>() == Floats{8, 9, 10});
  CHECK(row.to_vector<float>() == Floats{-1, -1, -1});
}

TEST_CASE_FIXTURE(Shared, "vulkan interop: a wrapped buffer is never updated in place") {
  const Array update = asarray(Floats{-1, -2}, device);
  Array x = wrap(0, {4});
  for (int start = 0; start < 2; ++start) x = update_slice(x, update, 0, start);
  CHECK(x.to_vector<float>() == Floats{-1, -1, -2, 3});
  CHECK(std::ranges::equal(buffer.values.first(4), Floats{0, 1, 2, 3}));
}

TEST_CASE_FIXTURE(Shared, "vulkan interop: wrap checks what it can") {
  CHECK_THROWS_WITH_AS(wrap(4, {4}), Contains("offset 4 is not a multiple of 16"), ValueError);
  CHECK_THROWS_WITH_AS(wrap(0, {17}), Contains("80 bytes when padded"), ValueError);
  CHECK_THROWS_AS(wrap(UINT64_MAX - 15, {4}), ValueError);
  CHECK_THROWS_AS(wrap(0, {-1}), ValueError);
  CHECK_THROWS_AS(wrap(0, {2}, f64), TypeError);
  CHECK(wrap(0, {0, 3}).to_vector<float>().empty());
  const char* complaint = "";
  SUBCASE("usage") {
    buffer.info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    complaint = "SHADER_DEVICE_ADDRESS";
  }
  SUBCASE("size") {
    buffer.info.size = 1 << 30;
    complaint = "has at most";
  }
  SUBCASE("handle") {
    buffer.info.buffer = VK_NULL_HANDLE;
    complaint = "null";
  }
  CHECK_THROWS_WITH_AS(wrap(0, {4}), Contains(complaint), ValueError);
}

TEST_CASE_FIXTURE(Shared, "vulkan interop: work waits for the application's semaphore") {
  const Array x = wrap(0, {4});
  const vulkan::TimelinePoint filled{application.create_timeline(), 3};
  vulkan::wait_for(device, filled);
  const PendingRead total = sum(x).read_async();
  CHECK_FALSE(total.ready());

  const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr,
                                     filled.semaphore, filled.value};
  reinterpret_cast<PFN_vkSignalSemaphore>(application.find("vkSignalSemaphore"))(
      application.handles().device, &signal);
  CHECK(total.to_vector<float>() == Floats{6});
  CHECK_THROWS_AS(vulkan::wait_for(device, {}), ValueError);
}

TEST_CASE_FIXTURE(Shared, "vulkan interop: expose copies only what is not row-major") {
  const Array x = asarray(Floats{1, 2, 3, 4, 5, 6}, {2, 3}, device);
  const vulkan::ExposedBuffer whole = vulkan::expose(x);
  const vulkan::ExposedBuffer row = vulkan::expose(slice(x, 0, 1, 2));
  CHECK(device.counters().dispatches == 0);
  CHECK(row.buffer == whole.buffer);
  CHECK(row.address == whole.address + 12);
  CHECK(read(row) == Floats{4, 5, 6});
  CHECK(read(vulkan::expose(matrix_transpose(x))) == Floats{1, 4, 2, 5, 3, 6});
  CHECK(read(vulkan::expose(full({2}, 7, f32, device))) == Floats{7, 7});

  const vulkan::ExposedBuffer wrapped = vulkan::expose(wrap(32, {2}));
  CHECK(wrapped.buffer == buffer.info.buffer);
  CHECK(read(wrapped) == Floats{8, 9});
}

TEST_CASE_FIXTURE(Shared, "vulkan interop: an exposed buffer stays as it is while it is held") {
  Array x = asarray(Floats{1, 2, 3, 4}, device) * 2;
  vulkan::ExposedBuffer exposed = vulkan::expose(x);
  x = update_slice(x, asarray(Floats{-1}, device), 0, 0);
  CHECK(x.to_vector<float>() == Floats{-1, 4, 6, 8});
  x = asarray(Floats{9, 9, 9, 9}, device);
  CHECK(read(exposed) == Floats{2, 4, 6, 8});
  x = {};
  exposed = {};
  CHECK(device.memory().used == 0);
}

TEST_CASE_FIXTURE(Shared,
                  "vulkan interop: expose raises faults, and refuses what has no one buffer") {
  const Array x = asarray(Floats{1, 2}, device);
  CHECK_THROWS_AS(vulkan::expose(take(x, asarray(std::vector{5}, device))), IndexError);
  CHECK_THROWS_WITH_AS(vulkan::expose(slice(x, 0, 0, 0)), Contains("empty"), ValueError);
  CHECK_THROWS_WITH_AS(vulkan::expose(zeros({INT32_MAX}, f32, device)), Contains("in pieces"),
                       ValueError);
  CHECK_THROWS_AS(vulkan::expose(Array()), ValueError);
}

}  // namespace
}  // namespace weft
