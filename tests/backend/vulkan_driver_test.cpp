// What the back end asks of the driver, and what it makes of the answers.

#include <string_view>
#include <thread>

#include "backend/harness.h"
#include "backend/limits.h"
#include "backend/loss.h"
#include "backend/vulkan/capabilities.h"
#include "backend/vulkan/device.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

using doctest::Contains;

/// Stands before a function of the driver, counts its calls, and may answer in its place.
template <class Function>
struct Spy;

template <class... Arguments>
struct Spy<VkResult(VKAPI_PTR*)(Arguments...)> {
  static inline VkResult(VKAPI_PTR* real)(Arguments...) = nullptr;
  static inline VkResult answer = VK_SUCCESS;
  static inline int calls = 0;

  static VkResult VKAPI_CALL call(Arguments... arguments) {
    ++calls;
    return answer == VK_SUCCESS ? real(arguments...) : answer;
  }
  static PFN_vkVoidFunction before(PFN_vkVoidFunction function) {
    real = reinterpret_cast<decltype(real)>(function);
    answer = VK_SUCCESS;
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  }
};
using Submit = Spy<PFN_vkQueueSubmit>;
using Wait = Spy<PFN_vkWaitSemaphores>;
using Allocate = Spy<PFN_vkAllocateMemory>;

vulkan::Adapter best_adapter() { return vulkan::find_adapters().adapters.at(0); }

PFN_vkVoidFunction VKAPI_CALL find_with_spies(VkDevice device, const char* name) {
  const auto function = vulkan::Instance::get().api().vkGetDeviceProcAddr(device, name);
  if (name == std::string_view("vkQueueSubmit")) return Submit::before(function);
  if (name == std::string_view("vkWaitSemaphores")) return Wait::before(function);
  if (name == std::string_view("vkAllocateMemory")) return Allocate::before(function);
  return function;
}

struct Watched {
  static std::shared_ptr<vulkan::SharedDevice> open() {
    vulkan::Adapter adapter = best_adapter();
    adapter.api.vkGetDeviceProcAddr = find_with_spies;
    adapter.shares_memory = false;  // So that every transfer goes through the queue.
    return vulkan::open(adapter, {.label = "watched"});
  }
  void increment() const { device->submit(std::array{kernel.dispatch(std::array{counter.get()})}); }

  std::shared_ptr<vulkan::SharedDevice> device = open();
  Target gpu{"vulkan", device};
  std::shared_ptr<Buffer> counter = gpu.zeros<uint32_t>(1);
  Compiled kernel =
      gpu.compile(1, [] { lang::Span::buffer(0, u32).atomic(lang::Atomic::add, 0, 1); });
};

TEST_CASE_FIXTURE(Watched, "vulkan: a lost device is an error, and stays one") {
  SUBCASE("met while submitting") {
    Submit::answer = VK_ERROR_DEVICE_LOST;
    CHECK_THROWS_WITH_AS(increment(), Contains("vulkan:0 (watched) could not submit"), DeviceError);
  }
  SUBCASE("met while waiting") {
    increment();
    Wait::answer = VK_ERROR_DEVICE_LOST;
    CHECK_THROWS_AS(device->synchronize(), DeviceError);
  }
  Submit::answer = Wait::answer = VK_SUCCESS;
  CHECK_THROWS_WITH_AS(device->synchronize(), Contains("the device was lost"), DeviceError);
  CHECK_THROWS_WITH_AS(gpu.download<uint32_t>(counter), Contains("the device was lost"),
                       DeviceError);
}

TEST_CASE_FIXTURE(Watched, "vulkan: a failed allocation leaves the device whole") {
  increment();
  Allocate::answer = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  CHECK_THROWS_WITH_AS(device->allocate(100 << 20), Contains("vulkan:0 (watched) is out of memory"),
                       MemoryError);
  CHECK_THROWS_AS(device->time_texture_copies(4096, 1), MemoryError);
  Allocate::answer = VK_SUCCESS;
  increment();
  CHECK(gpu.download<uint32_t>(counter)[0] == 2);
}

TEST_CASE_FIXTURE(Watched,
                  "vulkan: work that the driver has no memory for is kept, and done once") {
  Submit::answer = VK_ERROR_OUT_OF_HOST_MEMORY;
  increment();
  CHECK_THROWS_AS(increment(), NothingQueued);
  CHECK_THROWS_AS(device->synchronize(), MemoryError);
  Submit::answer = VK_SUCCESS;
  CHECK(gpu.download<uint32_t>(counter)[0] == 1);
}

TEST_CASE_FIXTURE(Watched, "vulkan: work that the driver refused is never read as done") {
  Submit::answer = VK_ERROR_UNKNOWN;
  CHECK_THROWS_AS(increment(), DeviceError);
  Submit::answer = VK_SUCCESS;
  CHECK(device->is_lost());
  CHECK_THROWS_WITH_AS(gpu.download<uint32_t>(counter), Contains("was lost"), DeviceError);
}

/// Keeps a device busy until it is opened.
class Gate {
 public:
  explicit Gate(vulkan::SharedDevice& device) : device_(device) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    call<PFN_vkCreateSemaphore>("vkCreateSemaphore", &info, nullptr, &semaphore_);
    device.wait_for({semaphore_, 1});
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { call<PFN_vkDestroySemaphore>("vkDestroySemaphore", semaphore_, nullptr); }

  void open() const {
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, semaphore_,
                                     1};
    call<PFN_vkSignalSemaphore>("vkSignalSemaphore", &info);
  }

 private:
  template <class Function, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const vulkan::Handles& handles = device_.handles();
    reinterpret_cast<Function>(handles.get_instance_proc_addr(handles.instance, name))(
        handles.device, arguments...);
  }

  vulkan::SharedDevice& device_;
  VkSemaphore semaphore_ = VK_NULL_HANDLE;
};

TEST_CASE_FIXTURE(Watched,
                  "vulkan: a decoding step takes two submissions while the device is busy") {
  const auto status = gpu.zeros<uint32_t>(4);
  const Gate gate(*device);
  std::vector<std::shared_ptr<Readback>> reads;
  Submit::calls = 0;
  for (uint32_t step = 1; step <= 3; ++step) {
    device->write(*status, 0, std::as_bytes(std::span(&step, 1)));
    increment();
    reads.push_back(device->read(*status, 0, 4));
    CHECK_FALSE(reads.back()->ready());
    reads.push_back(device->read(*counter, 0, 4));
  }
  gate.open();
  SUBCASE("the last reads are waited for") { reads.back()->wait(); }
  SUBCASE("the last reads are only polled") {
    while (!reads.back()->ready()) std::this_thread::yield();
  }
  for (uint32_t i = 0; i < reads.size(); ++i)
    CHECK(Target::elements<uint32_t>(*reads[i])[0] == i / 2 + 1);
  CHECK(Submit::calls == 6);
}

TEST_CASE("vulkan: the description is the driver's") {
  const vulkan::Adapter adapter = best_adapter();
  const DeviceInfo& info = adapter.info;
  VkPhysicalDeviceProperties driver{};
  adapter.api.vkGetPhysicalDeviceProperties(adapter.handles.physical_device, &driver);
  CHECK(info.vendor_id == driver.vendorID);
  CHECK(info.device_id == driver.deviceID);
  CHECK(info.api_version.ends_with("." + std::to_string(VK_API_VERSION_PATCH(driver.apiVersion))));
  CHECK(info.limit(limit::max_texture_dimension_3d) == driver.limits.maxImageDimension3D);
  CHECK(info.limit(limit::max_storage_buffer_binding_size) == driver.limits.maxStorageBufferRange);
  for (const Limit& each : portable_limits()) CHECK(info.limit(each.name) > 0);

  // Vulkan 1.2 requires these: the first flags of two structures, and the last of a third.
  for (const char* name : {"robustBufferAccess", "multiview", "subgroupBroadcastDynamicId"})
    CHECK(info.has(name));
  CHECK(info.has("shaderFloat64") == info.has(feature::f64));
  CHECK(info.has("shaderInt8") == info.has(feature::int8));
  CHECK(info.has("VK_KHR_cooperative_matrix") == !info.matrix_tiles.empty());
  if (info.vendor == "Mesa") CHECK_FALSE(info.compute_units);
}

TEST_CASE("vulkan: a list that grows while it is read is read again, and an error is raised") {
  uint32_t length = 1;
  const auto grows_once = [&](uint32_t* count, int* items) {
    if (items == nullptr) *count = length;
    if (items != nullptr) length = 3;
    return *count < length ? VK_INCOMPLETE : VK_SUCCESS;
  };
  CHECK(vulkan::enumerate<int>("list", grows_once).size() == 3);
  const auto fails = [](uint32_t* /*count*/, int* /*items*/) {
    return VK_ERROR_OUT_OF_HOST_MEMORY;
  };
  CHECK_THROWS_AS(vulkan::enumerate<int>("list", fails), MemoryError);
}

TEST_CASE("vulkan: float widths that a device cannot set apart get the same modes") {
  vulkan::Report report = best_adapter().report;
  report.features.shaderFloat64 = report.features_1_2.shaderFloat16 = VK_TRUE;
  VkPhysicalDeviceVulkan12Properties& floats = report.properties_1_2;
  floats.shaderRoundingModeRTEFloat16 = floats.shaderRoundingModeRTEFloat32 = VK_TRUE;
  floats.shaderRoundingModeRTEFloat64 = VK_FALSE;
  const auto rounded_bits = [&](VkShaderFloatControlsIndependence independence) {
    floats.roundingModeIndependence = independence;
    std::vector<uint32_t> bits;
    const lang::spirv::Target target = vulkan::target_of(report);
    for (const lang::spirv::FloatControls& width : target.float_controls) {
      if (width.rounds_to_even) bits.push_back(width.bits);
    }
    return bits;
  };
  CHECK(rounded_bits(VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) == std::vector{16U, 32U});
  CHECK(rounded_bits(VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY) == std::vector{32U});
  CHECK(rounded_bits(VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE).empty());
  CHECK_FALSE(vulkan::capabilities_of(report).features.half_packing);
  report.features.shaderFloat64 = VK_FALSE;
  CHECK(rounded_bits(VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE) == std::vector{16U, 32U});
}

TEST_CASE("vulkan: a device opens with a label, a memory cap and portable limits") {
  const auto device = vulkan::open(best_adapter(), {"tiny", 1 << 20, "portable"});
  CHECK(device->info().label == "tiny");
  CHECK(device->info().features.empty());
  CHECK(device->capabilities().features.max_buffers == 8);
  CHECK(device->memory().total == 1 << 20);
  CHECK_THROWS_WITH_AS(device->allocate(2 << 20), Contains("vulkan:0 (tiny)"), MemoryError);
}

TEST_CASE_FIXTURE(Watched, "vulkan: texture copies are timed, in submissions of bounded length") {
  device->synchronize();
  Submit::calls = 0;
  CHECK(device->time_texture_copies(33, 1025) > 0);
  CHECK(Submit::calls == 3);
  CHECK_THROWS_AS(device->time_texture_copies(0, 1), ValueError);
  CHECK_THROWS_AS(device->time_texture_copies(UINT32_MAX, 1), ValueError);
}

}  // namespace
}  // namespace weft::backend::testing
