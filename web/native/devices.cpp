// The devices of a page: the CPU, and the one GPU that `init` opened.

#include <emscripten/heap.h>
#include <malloc.h>

#include "backend/cpu/device.h"
#include "backend/webgpu/device.h"
#include "core/format.h"
#include "native/browser_gpu.h"
#include "ops/device_check.h"
#include "ops/interop.h"

namespace weft::web {
namespace {

using backend::webgpu::WebGpuDevice;

struct Devices {
  std::optional<Device> cpu;
  std::optional<Device> gpu;
  std::optional<Device> chosen;
  int gpus_opened = 0;
};

Devices& devices() {
  static Devices instance;
  return instance;
}

std::optional<uint64_t> memory_cap_of(const Value& bytes) {
  return bytes.as<std::optional<int64_t>>();
}

Device open_cpu(std::optional<uint64_t> memory_cap = {}) {
  return Internals::adopt(backend::cpu::open({.memory_cap = memory_cap}));
}

/// Takes the functions of the binding, the limits by Weft's names, whether the adapter is software,
/// the size of every subgroup or none, and a cap on memory.
Value open_gpu(Values& a) {
  DeviceInfo info{.id = weft::format("webgpu:{}", devices().gpus_opened++),
                  .name = "WebGPU",
                  .kind = a[2].as<bool>() ? DeviceKind::software_gpu : DeviceKind::unknown_gpu,
                  .backend = "webgpu"};
  for (const auto& [name, value] : dict_of(a[1])) info.limits[name] = value.as<int64_t>();
  if (!a[3].empty()) {
    const auto size = static_cast<uint32_t>(a[3].as<int>());
    info.features.insert(feature::subgroups);
    info.subgroup_sizes = {size, size};
  }
  return handle(std::make_shared<Device>(Internals::adopt(
      WebGpuDevice::create(browser_gpu(a[0]), std::move(info), memory_cap_of(a[4])))));
}

Value describe_device(Values& a) {
  const auto device = a[0].as<Device>();
  const DeviceInfo& info = device.info();
  NamedValues limits;
  for (const auto& [name, value] : info.limits) limits.emplace_back(name, value);
  const MemoryUsage memory = device.memory();
  const DeviceCounters counters = device.counters();
  return NamedValues{
      {"id", info.id},
      {"features", Values(info.features.begin(), info.features.end())},
      {"limits", limits},
      {"memory", NamedValues{{"used", memory.used},
                             {"pooled", memory.pooled},
                             {"peak", memory.peak},
                             {"total", memory.total ? Value(*memory.total) : Value()},
                             {"wasmUsed", mallinfo().uordblks},
                             {"wasmSize", emscripten_get_heap_size()}}},
      {"counters", NamedValues{{"dispatches", counters.dispatches},
                               {"plansBuilt", counters.plans_built},
                               {"kernelsCompiled", counters.kernels_compiled}}}};
}

const Natives device_natives{
    {"device.open_gpu", open_gpu},
    {"device.open_cpu",
     [](Values& a) { return handle(std::make_shared<Device>(open_cpu(memory_cap_of(a[0])))); }},
    {"device.start_check",
     [](Values& a) {
       return handle(
           std::make_shared<std::function<void()>>(start_known_answers(unwrap<Device>(a[0]))));
     }},
    {"device.finish_check",
     [](Values& a) {
       unwrap<std::function<void()>>(a[0])();
       return Value();
     }},
    {"device.choose",
     [](Values& a) -> Value {
       const Device device = a[0].get_if<std::string>() ? a[0].as<Device>() : unwrap<Device>(a[0]);
       (device.info().kind == DeviceKind::cpu ? devices().cpu : devices().gpu) = device;
       return *(devices().chosen = device);
     }},
    {"device.describe", describe_device},
    {"device.flush",
     [](Values&) {
       if (devices().gpu) devices().gpu->synchronize();
       return Value();
     }},
    {"device.trim",
     [](Values&) {
       if (devices().gpu) static_cast<WebGpuDevice&>(ops::backend_of(*devices().gpu)).trim();
       return Value();
     }},
};

}  // namespace
}  // namespace weft::web

namespace weft {

Device::Device() {
  const std::optional<Device>& chosen = web::devices().chosen;
  if (!chosen) fail<Error>("Weft is not initialized. Call `await init()` first.");
  *this = *chosen;
}

Device Device::open(std::string_view query) {
  web::Devices& known = web::devices();
  if (query == "cpu") return known.cpu ? *known.cpu : known.cpu.emplace(web::open_cpu());
  if (known.gpu && (query == "webgpu" || query == known.gpu->id())) return *known.gpu;
  fail<DeviceError>("there is no device '{}'. Use 'cpu', or 'webgpu' once init() has opened it.",
                    query);
}

}  // namespace weft
