#include "indexing.h"

#include <cstring>

#include "core/format.h"
#include "weft/interop/dlpack.h"
#include "weft/ops.h"

namespace weft::python {
namespace {

int64_t to_position(nb::handle number) {
  const Py_ssize_t position = PyNumber_AsSsize_t(number.ptr(), PyExc_IndexError);
  if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return position;
}

Slice to_slice(nb::handle slice) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(slice.ptr(), &start, &stop, &step) < 0) throw nb::python_error();
  return {start, stop, step};
}

template <class Element, class Stored>
HostIndex<Element> to_host_index(nb::handle array, const char* stored_type) {
  const auto bytes = nb::cast<nb::bytes>(array.attr("astype")(stored_type).attr("tobytes")());
  std::vector<Stored> values(bytes.size() / sizeof(Stored));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return {{values.begin(), values.end()}, nb::cast<Shape>(array.attr("shape"))};
}

/// Lists, NumPy's arrays and scalars, and whatever else has `__index__`.
Index through_numpy(nb::handle entry) {
  const nb::object array = nb::module_::import_("numpy").attr("asarray")(entry);
  const char kind = nb::cast<std::string>(array.attr("dtype").attr("kind")).front();
  if (kind == 'b') return to_host_index<bool, uint8_t>(array, "uint8");
  const bool has_axes = nb::cast<int>(array.attr("ndim")) > 0;
  if (!has_axes && kind != 'f' && PyIndex_Check(entry.ptr()) != 0) return to_position(entry);
  const bool is_empty_list = !array.is(entry) && nb::cast<int64_t>(array.attr("size")) == 0;
  if (kind == 'i' || kind == 'u' || is_empty_list) {
    return to_host_index<int64_t, int64_t>(array, "int64");
  }
  fail<IndexError>(
      "indexing: a {} of {} is not an index. Use integers, slices, ..., None, and arrays of "
      "integers or bools.",
      python::type_name(entry), nb::cast<std::string>(array.attr("dtype").attr("name")));
}

Index to_entry(nb::handle entry) {
  if (PyBool_Check(entry.ptr())) return entry.is(Py_True);
  if (PyLong_Check(entry.ptr())) return to_position(entry);
  if (PySlice_Check(entry.ptr())) return to_slice(entry);
  if (entry.is_none()) return newaxis;
  if (entry.is(Py_Ellipsis)) return ellipsis;
  if (nb::isinstance<Array>(entry)) return nb::cast<Array>(entry);
  return through_numpy(entry);
}

std::vector<Index> to_index(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) return {to_entry(key)};
  std::vector<Index> index;
  index.reserve(nb::len(key));
  for (const nb::handle entry : nb::borrow<nb::tuple>(key)) index.push_back(to_entry(entry));
  return index;
}

/// Host values go straight to the target's type, so that they are rounded once.
Operand values_for(const Array& target, nb::handle values) {
  if (std::optional<Operand> operand = as_operand(values)) return *std::move(operand);
  return to_array(values, target.dtype(), target.device());
}

/// Indices on the host go through `get_item`, which checks them at the call.
Array take_entries(const AlongAxis& along, const Index& indices) {
  if (const auto* array = std::get_if<Array>(&indices.value())) {
    return take(along.array, *array, along.axis);
  }
  if (!std::holds_alternative<HostIndex<int64_t>>(indices.value()) &&
      !std::holds_alternative<int64_t>(indices.value())) {
    fail<TypeError>("take: indices must be integers. For masks and slices, use x[...].");
  }
  const int rank = along.array.ndim();
  if (along.axis < -rank || along.axis >= rank) {
    fail<AxisError>("take: axis {} is out of range for shape {}.", along.axis, along.array.shape());
  }
  std::vector<Index> index((along.axis + rank) % rank, Slice{});
  index.push_back(indices);
  return dlpack::unshared(get_item(along.array, index));
}

void assign(nb::handle self, nb::handle key, nb::handle value) {
  auto& target = nb::cast<Array&>(self);
  set_item(target, to_index(key), values_for(target, value));
  synchronize_if_live(self);
  if (Py_REFCNT(self.ptr()) == 1) {
    nb::module_::import_("weft._assignment").attr("refuse_if_temporary")(self);
  }
}

void bind_items() {
  bound_class<Array>()
      .def(
          "__getitem__",
          [](const Array& self, nb::handle key) { return get_item(self, to_index(key)); },
          "key"_a.none(), nb::sig("def __getitem__(self, key: typing.Any, /) -> weft._core.Array"),
          "NumPy's indexing. The result is a value: assigning to either leaves the other as it is.")
      .def("__setitem__", assign, "key"_a.none(), "value"_a,
           nb::sig("def __setitem__(self, key: typing.Any, value: typing.Any, /) -> None"),
           "NumPy's assignment, to this array alone: earlier results and views never change.");
}

void bind_reads(nb::module_& module) {
  module.def(
      "take",
      [](const Array& x, nb::handle indices, std::optional<int> axis) {
        return take_entries(AlongAxis(x, axis), to_entry(indices));
      },
      "x"_a, "indices"_a, "axis"_a = nb::none(),
      nb::sig("def take(x: Array, indices: Array | numpy.typing.ArrayLike, /, "
              "axis: int | None = None) -> Array"),
      "The entries of `axis`, or of the flat array, at `indices`.");
  module.def(
      "take_along_axis",
      [](const Array& x, const Array& indices, std::optional<int> axis) {
        const AlongAxis along(x, axis);
        return take_along_axis(along.array, indices, along.axis);
      },
      "x"_a, "indices"_a, "axis"_a.none() = -1,
      "From each line along `axis`, the elements at that line of `indices`.");
  module.def("dynamic_slice", dynamic_slice, "x"_a, "axis"_a, "start"_a, "length"_a,
             "`length` entries of `axis` from `start`, which may be an array of one integer.\n\n"
             "Changing `start` plans nothing.");
}

void bind_writes(nb::module_& module) {
  module.def("put_along_axis", put_along_axis, "x"_a, "indices"_a, "values"_a, "axis"_a = -1,
             "A new array: `x` with `values` at `indices`. The last of repeated indices wins.");
  module.def("add_along_axis", add_along_axis, "x"_a, "indices"_a, "values"_a, "axis"_a = -1,
             "A new array: `x` with `values` added at `indices`. Repeated indices all add.");
  module.def("update_slice", update_slice, "x"_a, "update"_a, "axis"_a, "start"_a,
             "A new array: `x` with `update` along `axis` from `start`, which may be an array.");
  module.def(
      "copy_into",
      [](Array& destination, nb::handle values) {
        copy_into(destination, values_for(destination, values));
      },
      "destination"_a, "values"_a,
      nb::sig("def copy_into(destination: Array, values: Array | numpy.typing.ArrayLike) -> None"),
      "Writes `values`, broadcast and cast, into `destination`.\n\n"
      "Unlike assignment, this stores into memory that is shared through DLPack.");
}

}  // namespace

ArrayTuple to_tuple(const std::vector<Array>& arrays) {
  return nb::tuple(nb::handle(nb::cast(arrays)));
}

AlongAxis::AlongAxis(const Array& x, std::optional<int> given)
    : array(given ? x : reshape(x, {x.size()})), axis(given.value_or(0)) {}

void bind_indexing(nb::module_& module) {
  bind_items();
  bind_reads(module);
  bind_writes(module);
}

}  // namespace weft::python
