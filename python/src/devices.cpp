// Opening devices, and what they say of themselves.

#include <nanobind/stl/map.h>
#include <nanobind/stl/set.h>

#include <array>
#include <map>

#include "binding.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "ops/front_end.h"

namespace weft::python {
namespace {

/// `Device` itself has a caster that also takes names, so the class wraps it.
struct BoundDevice {
  Device device;
};

/// Opening takes a while, and a check that was cut short would count against the device.
template <class Open>
Device opened(const Open& open) {
  const WithoutGil released;
  const Uninterrupted whole;
  return open();
}

Device default_device() {
  static auto& chosen = *new std::optional<Device>();
  if (chosen && ops::is_lost(*chosen)) chosen.reset();
  if (!chosen) chosen = opened([] { return Device(); });
  return *chosen;
}

Device named_device(const std::string& query) {
  static auto& known = *new std::map<std::string, Device>();
  std::erase_if(known, [](const auto& entry) { return ops::is_lost(entry.second); });
  if (const auto found = known.find(query); found != known.end()) return found->second;
  Device device = opened([&] { return Device::open(query); });
  return known.emplace(query, std::move(device)).first->second;
}

const char* kind_name(const DeviceInfo& info) {
  // In the order of DeviceKind.
  constexpr std::array names{"discrete_gpu", "integrated_gpu", "virtual_gpu", "unknown_gpu",
                             "cpu",          "software_gpu"};
  return names.at(static_cast<size_t>(info.kind));
}

constexpr const char* kind_doc =
    R"("discrete_gpu", "integrated_gpu", "virtual_gpu", "unknown_gpu", "cpu" or "software_gpu".)";

void bind_info(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo", "What a device's driver says of it.")
      .def_ro("id", &DeviceInfo::id, R"(What `Device` takes: "vulkan:0", "webgpu:0", "cpu".)")
      .def_ro("name", &DeviceInfo::name, "The maker's name for it.")
      .def_prop_ro("kind", kind_name, kind_doc)
      .def_ro("backend", &DeviceInfo::backend, R"("vulkan", "webgpu" or "cpu".)")
      .def_ro("vendor", &DeviceInfo::vendor, "Its maker.")
      .def_ro("driver", &DeviceInfo::driver, "The driver's name and version.")
      .def_ro("api", &DeviceInfo::api, R"(What is underneath: "Vulkan", "Metal", "Direct3D 12".)")
      .def_ro("api_version", &DeviceInfo::api_version, "The version of `api`.")
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes, "None if the driver does not say.")
      .def_ro("compute_units", &DeviceInfo::compute_units, "None if the driver does not say.")
      .def_ro("features", &DeviceInfo::features,
              R"(What it does natively: "f16", "f64" and so on.)")
      .def_ro("limits", &DeviceInfo::limits, "Its limits, by name.")
      .def("__repr__", [](const DeviceInfo& info) {
        return weft::format("<{}: {}, {}>", info.id, info.name, to_string(info.kind));
      });
}

void bind_counts(nb::module_& module) {
  nb::class_<MemoryUsage>(module, "MemoryUsage", "A device's memory at one moment, in bytes.")
      .def_ro("used", &MemoryUsage::used, "In live arrays, and in work that is being queued.")
      .def_ro("pooled", &MemoryUsage::pooled, "Kept for reuse.")
      .def_ro("peak", &MemoryUsage::peak, "The most that `used` plus `pooled` has been.")
      .def_ro("free", &MemoryUsage::free, "What can still be had, if the driver says.")
      .def_ro("total", &MemoryUsage::total, "The device's memory, or its cap if that is less.")
      .def("__repr__", [](const MemoryUsage& usage) {
        return weft::format("MemoryUsage(used={}, pooled={}, peak={})", usage.used, usage.pooled,
                            usage.peak);
      });

  nb::class_<DeviceCounters>(module, "DeviceCounters", "Counts since the device was opened.")
      .def_ro("dispatches", &DeviceCounters::dispatches, "Kernels queued.")
      .def_ro("barriers", &DeviceCounters::barriers, "Barriers between them.")
      .def_ro("plans_built", &DeviceCounters::plans_built, "Plans that were not in the cache.")
      .def_ro("kernels_compiled", &DeviceCounters::kernels_compiled, "Kernels compiled.");
}

void construct(BoundDevice* self, const std::optional<Device>& device,
               std::optional<uint64_t> memory_cap) {
  Device shared = device ? *device : default_device();
  const auto capped = [&] {
    return DeviceBuilder().device(shared.id()).memory_cap(*memory_cap).build();
  };
  new (self) BoundDevice{memory_cap ? opened(capped) : shared};
}

void bind_device(nb::module_& module) {
  using Self = const BoundDevice&;
  const nb::call_guard<WithoutGil> blocking;
  nb::class_<BoundDevice>(module, "Device", "An open device. Threads may share one.")
      .def("__init__", construct, "query"_a = nb::none(), nb::kw_only(),
           "memory_cap"_a = nb::none(),
           "Opens a device by its id (\"cpu\", \"vulkan:1\"), its back end or a part of its name, "
           "or else the default device.\n\n"
           "The same query gives the same device, until that is lost. With `memory_cap`, in bytes, "
           "it is a new instance with memory of its own.")
      .def_static(
          "best", [] { return opened(Device::best); }, "The best real GPU, else the CPU.")
      .def_static(
          "is_available", [](const std::string& query) { return Device::is_available(query); },
          "query"_a, blocking, "Whether this machine has such a device. It is not opened.")
      .def_prop_ro(
          "info", [](Self self) { return self.device.info(); }, "All that the driver says of it.")
      .def_prop_ro(
          "id", [](Self self) { return self.device.id(); }, R"("cpu", "vulkan:0" and so on.)")
      .def_prop_ro(
          "name", [](Self self) { return self.device.info().name; }, "The maker's name for it.")
      .def_prop_ro(
          "backend", [](Self self) { return self.device.info().backend; },
          R"("vulkan", "webgpu" or "cpu".)")
      .def_prop_ro(
          "kind", [](Self self) { return kind_name(self.device.info()); }, kind_doc)
      .def(
          "supports", [](Self self, DType dtype) { return self.device.supports(dtype); }, "dtype"_a,
          "Whether it can hold arrays of this type. Only float64 may be missing.")
      .def(
          "memory", [](Self self) { return self.device.memory(); }, blocking,
          "The memory that it holds now, and the most that it has held.")
      .def(
          "counters", [](Self self) { return self.device.counters(); }, blocking,
          "How much it has planned, compiled and run.")
      .def(
          "synchronize", [](Self self) { self.device.synchronize(); }, blocking,
          "Waits for all the work that has been queued. It evaluates nothing.")
      .def(
          "__eq__",
          [](Self self, nb::handle other) {
            return nb::isinstance<BoundDevice>(other) && as_device(other) == self.device;
          },
          "other"_a.none())
      .def("__hash__", [](Self self) { return nb::hash(nb::str(self.device.id().c_str())); })
      .def("__str__", [](Self self) { return self.device.id(); })
      .def("__repr__", [](Self self) { return weft::format("Device('{}')", self.device.id()); })
      .def(
          "__deepcopy__", [](Self self, nb::handle /*memo*/) { return self.device; }, "memo"_a)
      .def("__copy__", [](Self self) { return self.device; });
}

}  // namespace

std::optional<Device> as_device(nb::handle object) {
  if (object.is_none()) return default_device();
  if (nb::isinstance<BoundDevice>(object)) return nb::cast<const BoundDevice&>(object).device;
  if (nb::isinstance<nb::str>(object)) return named_device(nb::cast<std::string>(object));
  return std::nullopt;
}

nb::object to_python(const Device& device) { return nb::cast(BoundDevice{device}); }

void bind_devices(nb::module_& module) {
  bind_info(module);
  bind_counts(module);
  bind_device(module);
  module.def("default_device", default_device,
             "The device that WEFT_DEVICE names, else the best real GPU, else the CPU.");
  module.def(
      "list_devices", [] { return list_devices().devices; }, nb::call_guard<WithoutGil>(),
      "The devices of this machine, best first. None is opened.");
}

}  // namespace weft::python
