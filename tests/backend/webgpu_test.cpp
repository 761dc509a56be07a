#include "backend/webgpu/webgpu.h"

#include <algorithm>

#include "backend/harness.h"
#include "backend/limits.h"
#include "backend/webgpu/native/gpu.h"
#include "backend/webgpu/native/sharing.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

using namespace lang;
using doctest::Contains;
using Words = std::vector<uint32_t>;

Target open_webgpu(const OpenOptions& options = {}) { return {"webgpu", webgpu::open(0, options)}; }

webgpu::WebGpuDevice& inside(const Target& target) {
  return static_cast<webgpu::WebGpuDevice&>(*target.device);
}

template <class Function>
Function* find(const weft::webgpu::Handles& handles, const char* name) {
  return reinterpret_cast<Function*>(handles.find_function(name));
}

/// What wgpu-native itself counts as alive.
WGPUHubReport live_objects(const Target& target) {
  const auto handles = webgpu::native::handles(inside(target));
  WGPUGlobalReport report{};
  find<decltype(wgpuGenerateReport)>(handles, "wgpuGenerateReport")(handles.instance, &report);
  return report.hub;
}

void count() { Span::buffer(0, u32).atomic(Atomic::add, 0, 1); }

TEST_CASE("webgpu: adapters are listed with what their drivers say") {
  const DeviceList found = webgpu::list();
  REQUIRE_FALSE(found.devices.empty());
  CHECK(std::ranges::is_sorted(found.devices, {}, &DeviceInfo::kind));
  const DeviceInfo& info = found.devices[0];
  CHECK(info.id == "webgpu:0");
  CHECK(info.backend == "webgpu");
  CHECK_FALSE(info.name.empty());
  CHECK_FALSE(info.api.empty());
  CHECK(info.has(feature::f16) == info.has("shader-f16"));
  CHECK_FALSE(info.has(feature::f64));
  for (const auto& [name, value] : portable_limits()) {
    INFO(std::string(name));
    CHECK(info.limit(name).has_value() ==
          (std::string_view(name) != limit::max_push_constant_size));
  }
  CHECK_THROWS_AS(webgpu::open(found.devices.size(), {}), DeviceError);
}

// The table of kernels leaves out what a device lacks, so this keeps it from shrinking unseen.
TEST_CASE("webgpu: subgroups are used where the Vulkan driver has one size of them") {
  const Target gpu = open_webgpu();
  for (const Target& twin : vulkan_targets()) {
    const DeviceInfo& info = twin.device->info();
    if (info.name != gpu.device->info().name || !info.subgroup_sizes) continue;
    const auto [least, most] = *info.subgroup_sizes;
    CHECK(gpu.features().subgroup_size == (least == most ? least : 0));
    CHECK(gpu.device->info().memory_bytes == info.memory_bytes);
  }
}

TEST_CASE("webgpu: a portable device is opened with WebGPU's defaults, so WebGPU enforces them") {
  const Target gpu = open_webgpu({.restrictions = "portable"});
  CHECK(gpu.device->capabilities().max_buffer_bytes == 128 << 20);
  CHECK(gpu.features().subgroup_size == 0);
  CHECK(gpu.device->info().features.empty());

  const Kernel kernel = trace("nine_buffers", {.max_buffers = 9}, 1, [] {
                          for (int i = 0; i < 9; ++i) Span::buffer(i, u32).store(0, 1);
                        }).kernel;
  CHECK_THROWS_WITH_AS(gpu.device->compile(std::array{&kernel}), Contains("validation"),
                       DeviceError);
}

TEST_CASE("webgpu: a validation error raises, and the device goes on") {
  const Target gpu = open_webgpu({.label = "physics"});
  const auto x = gpu.upload(Words{5});
  SUBCASE("one buffer as both an input and an output") {
    const Body copy = [] { Span::buffer(1, u32).store(0, Span::buffer(0, u32).load(0) + 1); };
    CHECK_THROWS_WITH_AS(gpu.run(1, {1, 1, 1}, {x, x}, copy),
                         Contains("webgpu:0 (physics) could not submit work"), DeviceError);
  }
  SUBCASE("a module that does not parse") {
    const webgpu::PipelineSource source{.label = "broken", .wgsl = "fn main( {"};
    CHECK_THROWS_WITH_AS(inside(gpu).gpu().create_pipelines({&source, 1}), Contains("broken"),
                         ValueError);
  }
  SUBCASE("a texture past the limit") {
    CHECK_THROWS_AS(gpu.device->time_texture_copies(1 << 20, 1), DeviceError);
  }
  gpu.run(1, {1, 1, 1}, {x}, count);
  CHECK(gpu.download<uint32_t>(x) == Words{6});
}

TEST_CASE("webgpu: accesses and dispatches that do not fit are refused") {
  const Target gpu = open_webgpu();
  const auto x = gpu.zeros<uint32_t>(4);
  CHECK_THROWS_AS(gpu.device->read(*x, 13, 4), ValueError);
  CHECK_THROWS_AS(gpu.run(1, {1, 1, 1}, {}, count), ValueError);
  CHECK_THROWS_AS(gpu.run(1, {1, UINT32_MAX, 1}, {x}, count), ValueError);
  gpu.run(1, {1, 0, 1}, {x}, count);
  CHECK(gpu.download<uint32_t>(x)[0] == 0);
}

TEST_CASE("webgpu: every use of a lost device is a DeviceError") {
  const Target gpu = open_webgpu();
  const auto x = gpu.zeros<uint32_t>(1);
  const Compiled counter = gpu.compile(1, count);
  const std::array buffers{x.get()};
  const Ticket ticket = gpu.device->submit(std::array{counter.dispatch(buffers)});
  const auto pending = gpu.device->read(*x, 0, 4);

  const auto handles = webgpu::native::handles(inside(gpu));
  find<decltype(wgpuDeviceDestroy)>(handles, "wgpuDeviceDestroy")(handles.device);

  const Body uses[] = {[&] { gpu.device->submit(std::array{counter.dispatch(buffers)}); },
                       [&] { gpu.device->submit_timed(std::array{counter.dispatch(buffers)}); },
                       [&] { pending->wait(); },
                       [&] { gpu.device->wait(ticket, std::chrono::minutes(5)); },
                       [&] { gpu.device->synchronize(); },
                       [&] { gpu.device->read(*x, 0, 4); },
                       [&] { gpu.device->write(*x, 0, std::array<std::byte, 4>{}); },
                       [&] { gpu.device->allocate(1 << 20); },
                       [&] { gpu.compile(1, count); }};
  for (const Body& use : uses) CHECK_THROWS_WITH_AS(use(), Contains("was lost"), DeviceError);
}

/// wgpu-native, but short of memory for large buffers: a driver cannot be made so at will.
struct ShortOfMemory {
  static WGPUBuffer create_buffer(WGPUDevice device, const WGPUBufferDescriptor* descriptor) {
    refused = descriptor->size >= 1 << 20;
    return real().wgpuDeviceCreateBuffer(device, descriptor);
  }
  static WGPUFuture pop_scope(WGPUDevice device, WGPUPopErrorScopeCallbackInfo info) {
    const WGPUFuture future = real().wgpuDevicePopErrorScope(device, info);
    // Of the three scopes that Weft pops after a call, the last is that for validation.
    if (refused && ++pops % 3 == 0) {
      info.callback(WGPUPopErrorScopeStatus_Success, WGPUErrorType_Validation,
                    webgpu::native::to_wgpu("Not enough memory left."), info.userdata1, nullptr);
      refused = false;
    }
    return future;
  }
  static void* find(std::string_view name) {
    if (name == "wgpuDeviceCreateBuffer") return reinterpret_cast<void*>(create_buffer);
    if (name == "wgpuDevicePopErrorScope") return reinterpret_cast<void*>(pop_scope);
    return real().find(std::string(name).c_str());
  }
  static const webgpu::native::Api& real() {
    static const webgpu::native::Api api;
    return api;
  }

  static inline bool refused = false;
  static inline int pops = 0;
};

TEST_CASE("webgpu: an allocation that the driver refuses is a MemoryError") {
  const Target owner = open_webgpu();
  auto handles = webgpu::native::handles(inside(owner));
  handles.find_function = ShortOfMemory::find;
  const Target gpu{"short of memory", webgpu::native::adopt(handles, {})};
  const auto kept = gpu.upload(Words{7});
  CHECK_THROWS_WITH_AS(gpu.device->allocate(1 << 20), Contains("is out of memory"), MemoryError);
  CHECK(gpu.download<uint32_t>(kept) == Words{7});
}

TEST_CASE("webgpu: memory stays under its cap while work is in flight") {
  const Target gpu = open_webgpu({.memory_cap = 4 << 20});
  const auto kept = gpu.zeros<uint32_t>(1 << 19);
  CHECK_THROWS_WITH_AS(gpu.device->allocate(3 << 20), Contains("webgpu:0 is out of memory"),
                       MemoryError);
  const Compiled touch = gpu.compile(1, [] {
    count();
    Span::buffer(1, u32).store(0, 1);
  });
  for (const uint32_t word : random_words(100)) {
    const auto passing = gpu.device->allocate(4 + word % (3 << 19));
    gpu.device->submit(std::array{touch.dispatch(std::array{kept.get(), passing.get()})});
  }
  CHECK(gpu.download<uint32_t>(kept)[0] == 100);
  CHECK(gpu.device->memory().peak <= 4 << 20);
}

TEST_CASE("webgpu: bind groups are reused, and go with their buffers and programs") {
  // The pool keeps no buffer that is more than a quarter of the cap.
  const Target gpu = open_webgpu({.memory_cap = 4 << 20});
  Compiled counter = gpu.compile(1, count);
  const auto run_on_new_buffer = [&](uint64_t bytes) {
    const auto x = gpu.device->allocate(bytes);
    gpu.device->submit(std::array{counter.dispatch(std::array{x.get()})});
  };
  for (int step = 0; step < 10; ++step) run_on_new_buffer(1024);
  CHECK(live_objects(gpu).bindGroups.numKeptFromUser == 1);
  run_on_new_buffer(2 << 20);
  CHECK(live_objects(gpu).bindGroups.numKeptFromUser == 1);
  counter.program.reset();
  CHECK(live_objects(gpu).bindGroups.numKeptFromUser == 0);
}

TEST_CASE("webgpu: the cache of bind groups is bounded, and keeps those in use") {
  const std::vector<char> objects(50'000);
  const auto alive = std::make_shared<char>();
  const webgpu::BindGroup group(alive, reinterpret_cast<WGPUBindGroupImpl*>(alive.get()));
  webgpu::BindGroups cache;
  size_t misses = 0;
  for (const char& object : objects) {
    cache.insert({&object}, group);
    misses += cache.find({objects.data()}) == nullptr;
  }
  CHECK(misses == 0);
  CHECK(alive.use_count() < 10'000);
}

TEST_CASE("webgpu: reads that nobody waits for do not spoil later ones") {
  const Target gpu = open_webgpu();
  const auto x = gpu.zeros<uint32_t>(1);
  const Compiled counter = gpu.compile(64, count);
  for (uint32_t round = 1; round <= 200; ++round) {
    gpu.device->submit(std::array{counter.dispatch(std::array{x.get()}, {16, 1, 1})});
    const auto read = gpu.device->read(*x, 0, 4);
    if (round % 5 == 0) REQUIRE(Target::elements<uint32_t>(*read) == Words{round * 1024});
  }
  CHECK(live_objects(gpu).buffers.numKeptFromUser < 20);
}

TEST_CASE("webgpu: texture copies are timed") {
  CHECK(open_webgpu().device->time_texture_copies(64, 3).value() > 0);
}

TEST_CASE("webgpu: a static may hold a device, with work in flight, until exit") {
  static std::shared_ptr<Readback> held;
  const Target gpu = open_webgpu();
  const auto x = gpu.zeros<uint32_t>(1);
  gpu.run(64, {4096, 1, 1}, {x}, count);
  held = gpu.device->read(*x, 0, 4);
  CHECK(gpu.device->memory().used > 0);
}

TEST_CASE("webgpu: another release of wgpu-native is refused, with the way out") {
  using webgpu::native::Api;
  const Api real;
  const auto with = [&](std::string_view replaced, void* function) {
    return Api([&](const char* name) { return name == replaced ? function : real.find(name); },
               "it");
  };
  const auto older = +[]() -> uint32_t { return 25 << 24; };
  CHECK_THROWS_WITH_AS(with("wgpuGetVersion", reinterpret_cast<void*>(older)),
                       Contains("it is wgpu-native 25. Install wgpu-native 27"), DeviceError);
  CHECK_THROWS_WITH_AS(with("wgpuGetVersion", nullptr), Contains("is not wgpu-native"),
                       DeviceError);
  CHECK_THROWS_WITH_AS(with("wgpuDevicePoll", nullptr), Contains("lacks wgpuDevicePoll"),
                       DeviceError);
}

}  // namespace
}  // namespace weft::backend::testing
