// The operators of `Array`.

#include "binding.h"
#include "core/format.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/linalg.h"
#include "weft/ops/statistics.h"

namespace weft::python {
namespace {

using Binary = Array (*)(const Operand&, const Operand&);

struct Operator {
  const char* name;  ///< "add" stands for `__add__`, `__radd__` and `__iadd__`.
  const char* symbol;
  Binary function;
};

Array matrix_product(const Operand& a, const Operand& b) {
  if (a.array() && b.array()) return matmul(*a.array(), *b.array());
  fail<ValueError>("matmul: a number has no axes. Use * to scale an array.");
}

const Operator arithmetic[] = {
    {"add", "+", add},
    {"sub", "-", subtract},
    {"mul", "*", multiply},
    {"truediv", "/", divide},
    {"floordiv", "//", floor_divide},
    {"mod", "%", remainder},
    {"pow", "**", pow},
    {"matmul", "@", matrix_product},
    {"and", "&", bitwise_and},
    {"or", "|", bitwise_or},
    {"xor", "^", bitwise_xor},
    {"lshift", "<<", bitwise_left_shift},
    {"rshift", ">>", bitwise_right_shift},
};

const Operator comparisons[] = {
    {"eq", "==", equal},      {"ne", "!=", not_equal}, {"lt", "<", less},
    {"le", "<=", less_equal}, {"gt", ">", greater},    {"ge", ">=", greater_equal},
};

/// As in NumPy, a result may be narrowed to fit, but not from float to integer or to bool.
Array fitted_to(const Array& target, const Array& result, const char* symbol) {
  if (result.shape() != target.shape()) {
    fail<ValueError>(
        "{0}=: a result of shape {1} does not fit an array of shape {2}. Write a = a {0} b.",
        symbol, result.shape(), target.shape());
  }
  const DType dtype = target.dtype();
  if (is_floating(result.dtype()) != is_floating(dtype) ||
      is_integer(result.dtype()) != is_integer(dtype)) {
    fail<TypeError>(
        "{0}=: a result of type {1} does not fit an array of type {2}. Write a = a {0} b.", symbol,
        result.dtype(), dtype);
  }
  return astype(result, dtype);
}

/// Binds `apply(self, operand)`. For another kind of operand, Python tries that one's method.
template <class Apply>
void define(nb::class_<Array>& array, const char* prefix, const Operator& row, const Apply& apply) {
  const std::string name = weft::format("__{}{}__", prefix, row.name);
  const std::string signature = weft::format(
      "def {}(self, other: weft._core.Array | numpy.typing.ArrayLike, /) -> weft._core.Array",
      name);
  array.def(
      name.c_str(),
      [apply](nb::handle self, nb::handle other) -> nb::object {
        const auto operand = as_operand_beside(other, nb::cast<const Array&>(self));
        return operand ? apply(self, *operand) : nb::not_implemented();
      },
      nb::is_operator(), nb::sig(signature.c_str()));
}

void define_plain(nb::class_<Array>& array, const Operator& row) {
  define(array, "", row, [&row](nb::handle self, const Operand& other) {
    return nb::cast(row.function(nb::cast<Array>(self), other));
  });
}

void define_reflected(nb::class_<Array>& array, const Operator& row) {
  define(array, "r", row, [&row](nb::handle self, const Operand& other) {
    return nb::cast(row.function(other, nb::cast<Array>(self)));
  });
}

void define_in_place(nb::class_<Array>& array, const Operator& row) {
  define(array, "i", row, [&row](nb::handle self, const Operand& other) {
    auto& target = nb::cast<Array&>(self);
    target = fitted_to(target, row.function(target, other), row.symbol);
    synchronize_if_live(self);
    return nb::borrow(self);
  });
}

nb::object quotient_and_remainder(const Operand& a, const Operand& b) {
  return nb::make_tuple(floor_divide(a, b), remainder(a, b));
}

bool contains(const Array& self, nb::handle value) {
  const auto operand = as_operand_beside(value, self);
  if (!operand) return false;
  const Array found = any(equal(self, *operand));
  return without_gil([&] { return found.item<int32_t>() != 0; });
}

nb::object numpy_ufunc(nb::handle /*self*/, const nb::args& arguments, const nb::kwargs& options) {
  return nb::module_::import_("weft._host").attr("apply_ufunc")(*arguments, **options);
}

}  // namespace

void bind_operators(nb::module_& /*module*/) {
  auto array = bound_class<Array>();
  for (const Operator& row : comparisons) define_plain(array, row);
  for (const Operator& row : arithmetic) {
    define_plain(array, row);
    define_reflected(array, row);
    define_in_place(array, row);
  }
  const char* const pair = "-> tuple[weft._core.Array, weft._core.Array]";
  const std::string operand = "(self, other: weft._core.Array | float, /) ";
  array.def("__neg__", [](const Array& self) { return negative(self); })
      .def("__pos__", [](const Array& self) { return positive(self); })
      .def("__abs__", [](const Array& self) { return abs(self); })
      .def("__invert__", [](const Array& self) { return bitwise_invert(self); })
      .def(
          "__divmod__",
          [](const Array& self, const Operand& other) {
            return quotient_and_remainder(self, other);
          },
          nb::is_operator(), nb::sig(("def __divmod__" + operand + pair).c_str()))
      .def(
          "__rdivmod__",
          [](const Array& self, const Operand& other) {
            return quotient_and_remainder(other, self);
          },
          nb::is_operator(), nb::sig(("def __rdivmod__" + operand + pair).c_str()))
      .def("__contains__", contains, "value"_a.none())
      .def("__array_ufunc__", numpy_ufunc,
           nb::sig("def __array_ufunc__(self, *args: typing.Any, **kwargs: typing.Any) -> "
                   "typing.Any"));
}

}  // namespace weft::python
