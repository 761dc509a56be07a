// Numbers, shapes and axes, to and from Python.

#include "binding.h"
#include "core/format.h"

namespace weft::python {
namespace {

/// It does not import NumPy: until something has, there are no NumPy objects.
bool is_numpy(nb::handle object, const char* type) {
  const nb::handle numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  return numpy && nb::isinstance(object, numpy.attr(type));
}

int64_t to_int64(nb::handle integer) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow == 0) return value;
  fail<OverflowError>("the integer {} does not fit 64 bits. Pass it as a float.",
                      nb::str(integer).c_str());
}

std::optional<Scalar> as_python_number(nb::handle object) {
  if (PyBool_Check(object.ptr())) return object.is(Py_True);
  if (PyLong_Check(object.ptr())) return to_int64(object);
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  return std::nullopt;
}

/// One integer, or a sequence of them.
std::optional<std::vector<int64_t>> as_integers(nb::handle object) {
  if (const auto single = as_integer(object)) return std::vector{*single};
  if (PySequence_Check(object.ptr()) == 0 || nb::isinstance<nb::str>(object)) return std::nullopt;
  std::vector<int64_t> integers;
  for (const nb::handle item : object) {
    const auto integer = as_integer(item);
    if (!integer) return std::nullopt;
    integers.push_back(*integer);
  }
  return integers;
}

template <class Integers>
nb::object to_tuple(const Integers& integers) {
  nb::list items;
  for (const auto& integer : integers) items.append(integer);
  return nb::tuple(items);
}

}  // namespace

std::string type_name(nb::handle object) { return nb::inst_name(object).c_str(); }

std::optional<int64_t> as_integer(nb::handle object) {
  if (PyLong_Check(object.ptr())) return to_int64(object);
  if (PyIndex_Check(object.ptr()) == 0) return std::nullopt;
  const nb::object integer = nb::steal(PyNumber_Index(object.ptr()));
  if (integer) return to_int64(integer);
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();
  return std::nullopt;
}

std::optional<Scalar> as_scalar(nb::handle object) {
  if (const auto number = as_python_number(object)) return number;
  const bool is_scalar = is_numpy(object, "generic") ||
                         (is_numpy(object, "ndarray") && nb::cast<int>(object.attr("ndim")) == 0);
  return is_scalar ? as_python_number(object.attr("item")()) : std::nullopt;
}

std::optional<Operand> as_operand(nb::handle object) {
  if (nb::isinstance<Array>(object)) return nb::cast<Array>(object);
  return as_scalar(object);
}

std::optional<Operand> as_operand_beside(nb::handle object, const Array& neighbour) {
  if (nb::isinstance<Array>(object)) return nb::cast<Array>(object);
  try {
    if (const auto scalar = as_scalar(object)) return scalar;
  } catch (const OverflowError&) {
    if (!is_floating(neighbour.dtype())) throw;
    return static_cast<double>(nb::float_(object));
  }
  if (is_numpy(object, "ndarray")) return to_array(object, {}, neighbour.device());
  if (!nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) return std::nullopt;
  // Python's floats would default to f32, and lose digits that the neighbour has.
  const auto dtype = neighbour.dtype() == f64 ? std::optional(f64) : std::nullopt;
  return to_array(object, dtype, neighbour.device());
}

std::optional<OptionalArray> as_optional_array(nb::handle object) {
  if (object.is_none()) return OptionalArray();
  if (nb::isinstance<Array>(object)) return nb::cast<Array>(object);
  return std::nullopt;
}

std::optional<Shape> as_shape(nb::handle object) {
  const auto sizes = as_integers(object);
  return sizes ? std::optional(Shape(*sizes)) : std::nullopt;
}

std::optional<Axes> as_axes(nb::handle object) {
  if (object.is_none()) return Axes();
  const auto integers = as_integers(object);
  if (!integers) return std::nullopt;
  std::vector<int> axes;
  for (const int64_t axis : *integers) {
    if (!std::in_range<int>(axis)) fail<AxisError>("axis {} is out of range for any array.", axis);
    axes.push_back(static_cast<int>(axis));
  }
  return Axes(std::move(axes));
}

std::optional<nn::Sizes> as_sizes(nb::handle object) { return as_integers(object); }

nb::object to_python(const Scalar& scalar) {
  return std::visit([](auto value) { return nb::cast(value); }, scalar.value());
}

nb::object to_python(const Operand& operand) {
  return operand.array() ? nb::cast(*operand.array()) : to_python(*operand.scalar());
}

nb::object to_python(const OptionalArray& array) {
  return array.defined() ? nb::cast(static_cast<const Array&>(array)) : nb::none();
}

nb::object to_python(const Shape& shape) { return to_tuple(shape); }
nb::object to_python(const Axes& axes) { return axes.list() ? to_tuple(*axes.list()) : nb::none(); }

nb::object to_python(const nn::Sizes& sizes) {
  return sizes.list().size() == 1 ? nb::cast(sizes.list()[0]) : to_tuple(sizes.list());
}

}  // namespace weft::python
