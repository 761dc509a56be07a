// The class `Array`: its attributes, and the protocols of Python and NumPy.

#include "binding.h"
#include "core/format.h"
#include "host.h"
#include "weft/autograd.h"
#include "weft/interop/dlpack.h"
#include "weft/ops/creation.h"
#include "weft/ops/manipulation.h"

namespace weft::python {
namespace {

using Self = const Array&;

nb::object numpy_array(Self self, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false) {
    fail<ValueError>(
        "numpy.asarray: reading an array copies it, and copy is False. On the cpu, "
        "numpy.from_dlpack shares its memory.");
  }
  require_no_gradient("numpy.asarray", self);
  const nb::object values = to_numpy(self);
  return dtype.is_none() ? values : values.attr("astype")(dtype, "copy"_a = false);
}

nb::object truth(Self self) {
  if (self.size() != 1) {
    fail<ValueError>("bool: the truth value of an array of shape {} is ambiguous. Use any or all.",
                     self.shape());
  }
  return nb::bool_(to_number("bool", self));
}

nb::object index(Self self) {
  if (self.ndim() != 0 || !is_integer(self.dtype())) {
    fail<TypeError>("index: an array of shape {} and type {} is not one integer.", self.shape(),
                    self.dtype());
  }
  return to_number("index", self);
}

/// Python calls it unasked, as in `math.sin(x)`, so unlike `item` it must not drop a gradient.
nb::float_ as_float(Self self) {
  require_no_gradient("float", self);
  return nb::float_(to_number("float", self));
}

nb::object item(Self self) {
  if (self.size() == 1) return to_number("item", self);
  fail<ValueError>("item: the array has shape {}, not one element. Use tolist.", self.shape());
}

int64_t length(const char* operation, Self self) {
  if (self.ndim() > 0) return self.shape(0);
  fail<TypeError>("{}: an array of shape () has no axes. Use item for its value.", operation);
}

nb::object rows(nb::handle self) {
  const nb::module_ builtins = nb::module_::import_("builtins");
  const int64_t count = length("iter", nb::cast<Self>(self));
  return builtins.attr("map")(self.attr("__getitem__"), builtins.attr("range")(count));
}

nb::object formatted(nb::handle self, const nb::str& spec) {
  if (nb::len(spec) == 0) return nb::str(self);
  return to_number("format", nb::cast<Self>(self)).attr("__format__")(spec);
}

Array reversed_axes(const Array& x) {
  std::vector<int> axes;
  for (int axis = x.ndim() - 1; axis >= 0; --axis) axes.push_back(axis);
  return permute_dims(x, axes);
}

nb::object array_namespace(Self /*self*/, const std::optional<std::string>& api_version) {
  return nb::module_::import_("weft._array_api").attr("namespace")(api_version);
}

Array to_device(Self self, const Device& device, nb::handle stream) {
  if (!stream.is_none()) fail<ValueError>("to_device: Weft has no streams. Pass stream=None.");
  return without_gil([=] { return self.to(device); });
}

/// For pickles from before they had a version.
void unpickle(Array& self, const nb::tuple& state) {
  new (&self) Array(to_array(state[0], as_dtype(state[1]), as_device(state[2])));
}

void bind_attributes(nb::class_<Array>& array) {
  array.def_prop_ro("dtype", &Array::dtype, "The type of the elements.")
      .def_prop_ro("device", &Array::device, "The device that holds it.")
      .def_prop_ro(
          "shape", [](Self self) { return self.shape(); }, "The size of each axis.")
      .def_prop_ro("ndim", &Array::ndim, "The number of axes.")
      .def_prop_ro("size", &Array::size, "The number of elements.")
      .def_prop_ro("nbytes", &Array::nbytes, "The bytes that the elements take.")
      .def_prop_ro(
          "itemsize", [](Self self) { return itemsize(self.dtype()); }, "Bytes in one element.")
      .def_prop_ro("T", reversed_axes, "A view with the axes in reverse order.")
      .def_prop_ro("mT", matrix_transpose, "A view with the last two axes swapped.")
      .def("to_device", to_device, "device"_a, nb::kw_only(), "stream"_a = nb::none(),
           "The same values on another device.")
      .def("__array_namespace__", array_namespace, nb::kw_only(), "api_version"_a = nb::none(),
           nb::sig("def __array_namespace__(self, *, api_version: str | None = None) -> "
                   "types.ModuleType"),
           "The module `weft`.");
}

void bind_reading(nb::class_<Array>& array) {
  array
      .def("item", item, nb::sig("def item(self) -> typing.Any"),
           "Waits for the one element, and gives it as a bool, an int or a float.")
      .def(
          "tolist", [](Self self) { return to_numpy(self).attr("tolist")(); },
          nb::sig("def tolist(self) -> typing.Any"),
          "Waits for the elements, and gives them as nested lists.")
      .def("__array__", numpy_array, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           nb::sig("def __array__(self, dtype: numpy.typing.DTypeLike | None = None, copy: bool | "
                   "None = None) -> numpy.typing.NDArray[typing.Any]"),
           "Waits for the elements, and copies them. bfloat16 comes as float32, which is exact.")
      .def("__bool__", truth, nb::sig("def __bool__(self) -> bool"))
      .def("__index__", index, nb::sig("def __index__(self) -> int"))
      .def("__int__", [](Self self) { return nb::int_(to_number("int", self)); })
      .def("__float__", as_float)
      .def("__format__", formatted, "format_spec"_a);
}

void bind_container(nb::class_<Array>& array) {
  array.def("__len__", [](Self self) { return length("len", self); })
      .def("__iter__", rows,
           nb::sig("def __iter__(self) -> collections.abc.Iterator[weft._core.Array]"))
      .def("__copy__", dlpack::unshared)
      .def(
          "__deepcopy__", [](Self self, nb::handle /*memo*/) { return dlpack::unshared(self); },
          "memo"_a)
      .def("__setstate__", unpickle,
           nb::sig("def __setstate__(self, state: tuple[typing.Any, ...], /) -> None"));
}

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<Array> array(
      module, "Array", nb::is_weak_referenceable(),
      "A lazy array on a device. Operations build a graph, and reading a value runs it.\n\n"
      "Assignment changes this object alone: views and earlier results keep their values.");
  bind_attributes(array);
  bind_reading(array);
  bind_container(array);
}

}  // namespace weft::python
