// DLPack's Python protocol. A consumer renames the capsule when it takes the tensor over.

#include "weft/interop/dlpack.h"

#include "binding.h"
#include "core/format.h"

namespace weft::python {
namespace {

// DLPack's numbers for kinds of device.
constexpr int on_cpu = 1;
constexpr int on_vulkan = 7;
constexpr int on_webgpu = 15;

template <class Managed>
struct Names {
  static constexpr bool versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
  static constexpr const char* fresh = versioned ? "dltensor_versioned" : "dltensor";
  static constexpr const char* used = versioned ? "used_dltensor_versioned" : "used_dltensor";
};

/// Null unless the capsule holds such a tensor that nobody has taken.
template <class Managed>
Managed* take_tensor(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Names<Managed>::fresh) == 0) return nullptr;
  void* tensor = PyCapsule_GetPointer(capsule, Names<Managed>::fresh);
  PyCapsule_SetName(capsule, Names<Managed>::used);
  return static_cast<Managed*>(tensor);
}

template <class Managed>
nb::object to_capsule(Managed* tensor) {
  PyObject* capsule = PyCapsule_New(tensor, Names<Managed>::fresh, [](PyObject* dying) {
    const nb::error_scope keeps_any_exception;
    dlpack::release(take_tensor<Managed>(dying));
  });
  if (capsule != nullptr) return nb::steal(capsule);
  dlpack::release(tensor);
  throw nb::python_error();
}

nb::tuple device_of(const Array& x) {
  const Device device = x.device();
  const std::string& backend = device.info().backend;
  const int kind = backend == "vulkan" ? on_vulkan : backend == "webgpu" ? on_webgpu : on_cpu;
  const size_t colon = device.id().find(':');
  const int number = colon == std::string::npos ? 0 : std::stoi(device.id().substr(colon + 1));
  return nb::make_tuple(kind, number);
}

nb::object export_array(Array& self, nb::handle stream,
                        const std::optional<std::vector<int>>& max_version, nb::handle dl_device,
                        std::optional<bool> copy) {
  if (!stream.is_none() && as_integer(stream) != -1) {
    fail<ValueError>("__dlpack__: stream is {}, and host memory has no streams. Give None.",
                     nb::repr(stream).c_str());
  }
  if (!dl_device.is_none() && !nb::tuple(dl_device).equal(nb::make_tuple(on_cpu, 0))) {
    throw nb::buffer_error(
        weft::format("__dlpack__: dl_device is {}. Weft exports to the host, (1, 0).",
                     nb::repr(dl_device).c_str())
            .c_str());
  }
  const bool versioned = max_version && !max_version->empty() && max_version->front() >= 1;
  try {
    return versioned ? to_capsule(dlpack::to_tensor(self, copy))
                     : to_capsule(dlpack::to_legacy_tensor(self, copy));
  } catch (const ValueError& error) {
    throw nb::buffer_error(error.what());
  }
}

nb::object request_capsule(nb::handle producer, std::optional<bool> copy) {
  if (!nb::hasattr(producer, "__dlpack__")) {
    throw nb::attribute_error(weft::format("from_dlpack: a {} has no __dlpack__. Use asarray.",
                                           python::type_name(producer))
                                  .c_str());
  }
  const nb::object method = producer.attr("__dlpack__");
  try {
    // A wanted copy is made here, in Weft's own memory.
    return method("max_version"_a = nb::make_tuple(1, 0), "dl_device"_a = nb::make_tuple(on_cpu, 0),
                  "copy"_a = copy == false ? copy : std::nullopt);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method();
}

Array import_array(nb::handle x, std::optional<bool> copy) {
  if (nb::isinstance<Array>(x)) return nb::cast<Array>(x);
  const nb::object capsule =
      PyCapsule_CheckExact(x.ptr()) ? nb::borrow(x) : request_capsule(x, copy);
  if (auto* tensor = take_tensor<DLManagedTensorVersioned>(capsule.ptr())) {
    return dlpack::from_tensor(tensor);
  }
  if (auto* tensor = take_tensor<DLManagedTensor>(capsule.ptr()))
    return dlpack::from_tensor(tensor);
  fail<ValueError>("from_dlpack: {} holds no tensor. A capsule can be used once.",
                   nb::repr(capsule).c_str());
}

Array from_dlpack(nb::handle x, const std::optional<Device>& device, std::optional<bool> copy) {
  const Array shared = import_array(x, copy);
  if (!device || *device == shared.device())
    return copy == true ? dlpack::unshared(shared) : shared;
  if (copy == false) {
    fail<ValueError>("from_dlpack: moving from {} to {} takes a copy, and copy is False.",
                     shared.device().id(), device->id());
  }
  return shared.to(*device);
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  bound_class<Array>()
      .def("__dlpack__", export_array, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __dlpack__(self, *, stream: typing.Any = None, "
                   "max_version: tuple[int, int] | None = None, "
                   "dl_device: tuple[int, int] | None = None, copy: bool | None = None) "
                   "-> typing.Any"),
           "A DLPack capsule of host memory: the array's own on the cpu, and else a copy.")
      .def("__dlpack_device__", device_of,
           nb::sig("def __dlpack_device__(self) -> tuple[int, int]"),
           "DLPack's kind and number of the array's device.");
  module.def(
      "from_dlpack", from_dlpack, "x"_a, nb::kw_only(), "device"_a = nb::none(),
      "copy"_a = nb::none(),
      nb::sig("def from_dlpack(x: object, /, *, device: Device | str | None = None, "
              "copy: bool | None = None) -> Array"),
      "An array on the cpu over the memory of `x`, or a copy of it on `device`.\n\n"
      "Operations on shared memory run at once, so later changes do not reach their results.");
}

}  // namespace weft::python
