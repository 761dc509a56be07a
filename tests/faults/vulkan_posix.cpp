// A failure at each call of the Vulkan driver in turn, and what follows a lost device.

#include <doctest/doctest.h>

#include <atomic>
#include <map>
#include <string_view>
#include <utility>

#include "backend/vulkan/device.h"
#include "core/os.h"
#include "faults/workloads.h"
#include "ops/internals.h"
#include "scoped_variable.h"
#include "weft/compile.h"
#include "weft/error.h"
#include "weft/ops.h"
#include "weft/settings.h"

namespace weft::testing {
namespace {

namespace vk = backend::vulkan;
using doctest::Contains;

/// What the spies share.
struct Driver {
  std::atomic<int> calls_to_pass = -1;
  std::atomic<VkResult> result = VK_SUCCESS;
  std::atomic<bool> is_lost = false;
  std::atomic<int> objects = 0;

  void plan(VkResult failure, int after) {
    result = failure;
    calls_to_pass = after;
    is_lost = false;
  }
  VkResult answer(bool sees_loss) {
    if (result == VK_ERROR_DEVICE_LOST && !sees_loss) return VK_SUCCESS;
    if (is_lost) return VK_ERROR_DEVICE_LOST;
    if (calls_to_pass-- != 0) return VK_SUCCESS;
    is_lost = result == VK_ERROR_DEVICE_LOST;
    return result;
  }
} driver;

enum class Role : uint8_t { creates, destroys, sees_loss, other };

template <class Function, Role role>
struct DriverSpy;

template <Role role, class Result, class... Arguments>
struct DriverSpy<Result(VKAPI_PTR*)(Arguments...), role> {
  static inline Result(VKAPI_PTR* real)(Arguments...) = nullptr;

  static Result VKAPI_CALL call(Arguments... arguments) {
    if constexpr (role == Role::destroys) {
      --driver.objects;
      real(arguments...);
    } else {
      if (const VkResult planned = driver.answer(role == Role::sees_loss)) return planned;
      const VkResult result = real(arguments...);
      if (role == Role::creates && result == VK_SUCCESS) ++driver.objects;
      return result;
    }
  }
  static PFN_vkVoidFunction before(PFN_vkVoidFunction function) {
    real = reinterpret_cast<decltype(real)>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  }
};

#define WEFT_SPY(name, role) {#name, DriverSpy<PFN_##name, Role::role>::before}
#define WEFT_SPY_ON_OBJECT(kind) \
  WEFT_SPY(vkCreate##kind, creates), WEFT_SPY(vkDestroy##kind, destroys)

PFN_vkGetDeviceProcAddr find_in_driver = nullptr;

PFN_vkVoidFunction VKAPI_CALL find_with_faults(VkDevice device, const char* name) {
  static const std::map<std::string_view, PFN_vkVoidFunction (*)(PFN_vkVoidFunction)> spies{
      WEFT_SPY_ON_OBJECT(Buffer),
      WEFT_SPY_ON_OBJECT(CommandPool),
      WEFT_SPY_ON_OBJECT(PipelineCache),
      WEFT_SPY_ON_OBJECT(PipelineLayout),
      WEFT_SPY_ON_OBJECT(Semaphore),
      WEFT_SPY_ON_OBJECT(ShaderModule),
      WEFT_SPY(vkCreateComputePipelines, creates),
      WEFT_SPY(vkDestroyPipeline, destroys),
      WEFT_SPY(vkAllocateMemory, creates),
      WEFT_SPY(vkFreeMemory, destroys),
      WEFT_SPY(vkBindBufferMemory, other),
      WEFT_SPY(vkMapMemory, other),
      WEFT_SPY(vkAllocateCommandBuffers, other),
      WEFT_SPY(vkResetCommandPool, other),
      WEFT_SPY(vkBeginCommandBuffer, other),
      WEFT_SPY(vkEndCommandBuffer, other),
      WEFT_SPY(vkQueueSubmit, sees_loss),
      WEFT_SPY(vkWaitSemaphores, sees_loss),
      WEFT_SPY(vkGetSemaphoreCounterValue, sees_loss)};
  const PFN_vkVoidFunction function = find_in_driver(device, name);
  const auto spy = spies.find(name);
  return spy != spies.end() ? spy->second(function) : function;
}

#undef WEFT_SPY_ON_OBJECT
#undef WEFT_SPY

/// Puts the spies before every Vulkan device that is opened while it lives.
class Spies {
 public:
  Spies() {
    find_in_driver = std::exchange(api_.vkGetDeviceProcAddr, find_with_faults);
    watch<Role::creates>(api_.vkCreateDevice);
    watch<Role::destroys>(api_.vkDestroyDevice);
    set_log_sink([](LogLevel, std::string_view) {});
  }
  Spies(const Spies&) = delete;
  Spies& operator=(const Spies&) = delete;
  ~Spies() {
    api_ = original_;
    driver.plan(VK_SUCCESS, -1);
    set_log_sink({});
  }

 private:
  template <Role role, class Function>
  static void watch(Function& function) {
    DriverSpy<Function, role>::real = std::exchange(function, DriverSpy<Function, role>::call);
  }

  vk::Api& api_ = const_cast<vk::Api&>(vk::Instance::get().api());
  vk::Api original_ = api_;
};

/// A discrete GPU with few push constants, so that staging and argument buffers are needed.
Outcome open_and_run(const Workload& workload) {
  vk::Adapter adapter = vk::find_adapters().adapters.at(0);
  adapter.shares_memory = false;
  adapter.target.push_words = 4;
  std::shared_ptr<backend::Device> device;
  try {
    device = vk::open(adapter);
  } catch (const MemoryError&) {
    device = vk::open(adapter);
  } catch (const DeviceError&) {
    return Outcome::device_lost;
  }
  const Outcome outcome = run_with_retries(workload, Internals::adopt(device));
  if (outcome == Outcome::device_lost) CHECK(device->is_lost());
  return outcome;
}

/// Counts the outcomes.
std::map<Outcome, int> fail_each_driver_call(const Workload& workload, VkResult failure) {
  std::map<Outcome, int> outcomes;
  const int objects = driver.objects;
  for (int call = 0;; ++call) {
    INFO(workload.name, ", VkResult ", failure, " at call ", call);
    driver.plan(failure, call);
    const Outcome outcome = open_and_run(workload);
    REQUIRE(driver.objects == objects);
    REQUIRE(outcome != Outcome::wrong);
    ++outcomes[outcome];
    if (driver.calls_to_pass >= 0) return outcomes;
  }
}

TEST_CASE_FIXTURE(Spies, "vulkan: a failure at any call leaks nothing and gives no wrong number") {
  const size_t count = os::environment("WEFT_TEST_FULL") ? workloads().size() - 1 : 1;
  for (const Workload& workload : std::span(workloads()).first(count)) {
    INFO(workload.name);
    auto outcomes = fail_each_driver_call(workload, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    CHECK(outcomes[Outcome::update_lost] == 0);
    // Only a command buffer that cannot be ended costs the device.
    CHECK(outcomes[Outcome::right] > 4 * outcomes[Outcome::device_lost]);
    outcomes = fail_each_driver_call(workload, VK_ERROR_DEVICE_LOST);
    CHECK(outcomes[Outcome::device_lost] > 0);
  }
}

TEST_CASE_FIXTURE(Spies, "vulkan: a lost device is replaced, and its arrays say what happened") {
  const ScopedVariable chosen("WEFT_DEVICE", "vulkan");
  const Device first;
  const Array old = asarray(std::vector<float>{1, 2}, first);
  const CompiledFunction threes =
      compile([](std::span<const Array> /*given*/) { return std::vector{ones({2}) * 3}; });
  const auto call = [&] { return threes(std::span<const Array>())[0].to_vector<float>(); };
  call();

  driver.plan(VK_ERROR_DEVICE_LOST, 0);
  CHECK_THROWS_WITH_AS((old + 1).to_vector<float>(), Contains("was lost"), DeviceError);
  driver.plan(VK_SUCCESS, -1);
  CHECK_FALSE(first.is_available());

  const Device second = Device::open("vulkan");
  CHECK(second != first);
  CHECK(second == Device());
  CHECK(second.is_available());
  CHECK(call() == std::vector<float>{3, 3});
  CHECK_THROWS_WITH_AS(old.to(second), Contains("was lost"), DeviceError);
  CHECK_THROWS_WITH_AS(old + ones({2}), Contains("was lost"), DeviceError);
  CHECK_THROWS_WITH_AS(asarray(std::vector<float>{1}, first), Contains("was lost"), DeviceError);
}

}  // namespace
}  // namespace weft::testing
