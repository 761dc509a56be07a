#include "host.h"

#include <span>

#include "core/convert.h"
#include "core/format.h"
#include "weft/interop/dlpack.h"
#include "weft/ops/creation.h"

namespace weft::python {
namespace {

/// The bytes of a contiguous Python object.
class Bytes {
 public:
  explicit Bytes(nb::handle object) {
    if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_SIMPLE) != 0) throw nb::python_error();
  }
  ~Bytes() { PyBuffer_Release(&buffer_); }
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;

  std::span<std::byte> span() const {
    return {static_cast<std::byte*>(buffer_.buf), static_cast<size_t>(buffer_.len)};
  }

 private:
  Py_buffer buffer_{};
};

/// Converts on the host, since the device may lack the type that the values come in.
Array upload(std::span<const std::byte> bytes, DType held, const Shape& shape, DType dtype,
             const Device& device) {
  const WithoutGil released;
  // Another library's true may be any byte but 0.
  if (held == dtype && dtype != boolean) return from_bytes(bytes, shape, dtype, device);
  return from_bytes(converted_elements(bytes, held, dtype), shape, dtype, device);
}

nb::object asarray(nb::handle object, std::optional<DType> dtype,
                   const std::optional<Device>& device, std::optional<bool> copy) {
  const bool is_array = nb::isinstance<Array>(object);
  if (copy == false && !is_array) {
    fail<ValueError>(
        "asarray: a {} has to be copied, and copy is False. To share its memory, use from_dlpack.",
        python::type_name(object));
  }
  const Array array = to_array(object, dtype, device);
  if (!is_array || !array.is(nb::cast<Array>(object))) {
    if (copy != false) return nb::cast(array);
    fail<ValueError>("asarray: another type or device needs a copy, and copy is False.");
  }
  return copy == true ? nb::cast(dlpack::unshared(array)) : nb::borrow(object);
}

}  // namespace

Array to_array(nb::handle object, std::optional<DType> dtype, const std::optional<Device>& device) {
  if (nb::isinstance<Array>(object)) {
    const auto array = nb::cast<Array>(object);
    return astype(array, dtype.value_or(array.dtype()), device ? *device : array.device());
  }
  const auto target = [&] { return device ? *device : *as_device(nb::none()); };
  if (PyFloat_CheckExact(object.ptr()) && is_floating(dtype.value_or(f32))) {
    return full({}, nb::cast<double>(object), dtype.value_or(f32), target());
  }
  const nb::object gathered =
      nb::module_::import_("weft._host").attr("gather")(object, dtype, device);
  if (nb::isinstance<Array>(gathered)) return nb::cast<Array>(gathered);
  const nb::object values = gathered.attr("values");
  return upload(Bytes(values).span(), *as_dtype(gathered.attr("held")),
                *as_shape(values.attr("shape")), *as_dtype(gathered.attr("wanted")), target());
}

nb::object to_numpy(const Array& array) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): see WithoutGil
  const Array source = array;
  const DType dtype = source.dtype() == bf16 ? f32 : source.dtype();
  const PendingRead read = without_gil([&] { return source.read_async(); });
  nb::object result =
      nb::module_::import_("numpy").attr("empty")(source.shape(), nb::str(to_python(dtype)));
  const Bytes bytes(result);
  without_gil([&] { convert_elements(read.bytes(), source.dtype(), bytes.span().data(), dtype); });
  return result;
}

Array from_buffer(nb::handle data, const Shape& shape, DType dtype, const Device& device) {
  return upload(Bytes(data).span(), dtype, shape, dtype, device);
}

nb::object to_number(const char* operation, const Array& array) {
  if (array.size() != 1) {
    fail<TypeError>("{}: an array of shape {} is not one number. Index or reduce it first.",
                    operation, array.shape());
  }
  if (is_floating(array.dtype()))
    return nb::cast(without_gil([=] { return array.item<double>(); }));
  if (is_integer(array.dtype()))
    return nb::cast(without_gil([=] { return array.item<int64_t>(); }));
  return nb::cast(without_gil([=] { return array.item<int64_t>() != 0; }));
}

void bind_asarray(nb::module_& module) {
  module.def("asarray", asarray, "obj"_a.none(), "dtype"_a = nb::none(), nb::kw_only(),
             "device"_a = nb::none(), "copy"_a = nb::none(),
             nb::sig("def asarray(obj: object, dtype: weft._core.DType | numpy.typing.DTypeLike | "
                     "None = None, *, device: weft._core.Device | str | None = None, copy: bool | "
                     "None = None) -> weft._core.Array"),
             "Copies a number, nested lists, a NumPy array, a buffer or a PyTorch tensor to the "
             "device.\n\n"
             "Python's floats become float32 and its integers int64. Anything that has a type "
             "keeps it, or raises TypeError if Weft or the device lacks it and `dtype` names no "
             "other. A Weft array of the right type and device is returned as it is, unless `copy` "
             "is True.");
}

}  // namespace weft::python
