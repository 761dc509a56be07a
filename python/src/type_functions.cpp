// The standard's data type functions.

#include "binding.h"
#include "core/format.h"
#include "weft/interop/dlpack.h"
#include "weft/ops/creation.h"

namespace weft::python {
namespace {

DType type_of(std::string_view operation, nb::handle object) {
  if (nb::isinstance<Array>(object)) return nb::cast<Array>(object).dtype();
  if (const auto dtype = as_dtype(object)) return *dtype;
  fail<TypeError>("{}: {} is neither an array nor an element type.", operation,
                  nb::repr(object).c_str());
}

DType common_type(const nb::args& arguments) {
  std::optional<DType> common;
  std::vector<Scalar> numbers;
  for (const nb::handle argument : arguments) {
    if (Scalar number = 0; !nb::isinstance<Array>(argument) && nb::try_cast(argument, number)) {
      numbers.push_back(number);
    } else {
      common = result_type(common.value_or(boolean), type_of("result_type", argument));
    }
  }
  if (!common) fail<ValueError>("result_type: give at least one array or element type.");
  for (const Scalar& number : numbers) common = result_type(*common, number);
  return *common;
}

bool is_of_kind(DType dtype, nb::handle kind) {
  if (nb::isinstance<nb::str>(kind)) return isdtype(dtype, nb::cast<std::string>(kind));
  if (nb::isinstance<nb::tuple>(kind)) {
    bool matches = false;
    for (const nb::handle each : kind) matches |= is_of_kind(dtype, each);
    return matches;
  }
  if (const auto other = as_dtype(kind)) return dtype == *other;
  fail<TypeError>("isdtype: the kind is {}. Give a name, an element type or a tuple of them.",
                  nb::repr(kind).c_str());
}

nb::object astype_object(nb::handle object, DType dtype, bool copy,
                         const std::optional<Device>& device) {
  if (!nb::isinstance<Array>(object)) {
    fail<TypeError>("astype: {} is not a Weft array. Use asarray.", python::type_name(object));
  }
  const Array result = to_array(object, dtype, device);
  if (!result.is(nb::cast<Array>(object))) return nb::cast(result);
  return copy ? nb::cast(dlpack::unshared(result)) : nb::borrow(object);
}

void bind_limits(nb::module_& module) {
  nb::class_<FloatInfo>(module, "FloatInfo", "The limits of a float type, from `finfo`.")
      .def_ro("dtype", &FloatInfo::dtype)
      .def_ro("bits", &FloatInfo::bits)
      .def_ro("eps", &FloatInfo::eps, "The distance from 1 to the next number.")
      .def_ro("max", &FloatInfo::max)
      .def_ro("min", &FloatInfo::min, "The most negative finite number.")
      .def_ro("smallest_normal", &FloatInfo::smallest_normal)
      .def("__repr__", [](const FloatInfo& info) {
        return nb::str("finfo(eps={}, min={}, max={}, dtype={})")
            .format(info.eps, info.min, info.max, info.dtype);
      });
  nb::class_<IntegerInfo>(module, "IntegerInfo", "The limits of an integer type, from `iinfo`.")
      .def_ro("dtype", &IntegerInfo::dtype)
      .def_ro("bits", &IntegerInfo::bits)
      .def_ro("max", &IntegerInfo::max)
      .def_ro("min", &IntegerInfo::min)
      .def("__repr__", [](const IntegerInfo& info) {
        return nb::str("iinfo(min={}, max={}, dtype={})").format(info.min, info.max, info.dtype);
      });
  module.def(
      "finfo", [](nb::handle type) { return finfo(type_of("finfo", type)); },
      nb::sig("def finfo(type: DType | Array, /) -> FloatInfo"), "The limits of a float type.");
  module.def(
      "iinfo", [](nb::handle type) { return iinfo(type_of("iinfo", type)); },
      nb::sig("def iinfo(type: DType | Array, /) -> IntegerInfo"),
      "The limits of an integer type.");
}

}  // namespace

void bind_type_functions(nb::module_& module) {
  bind_limits(module);
  module.def(
      "astype", astype_object, "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true,
      "device"_a = nb::none(),
      nb::sig("def astype(x: Array, dtype: DType | numpy.typing.DTypeLike, /, *, copy: bool = "
              "True, device: Device | str | None = None) -> Array"),
      "`x` in another type, and perhaps on another device.\n\n"
      "Floats become integers by truncating and saturating. With `copy=False`, an `x` that "
      "needs no change is itself returned.");
  module.def("result_type", common_type,
             nb::sig("def result_type(*arrays_and_dtypes: Array | DType | float) -> DType"),
             "The type that arithmetic on these arrays, types and Python numbers gives.");
  module.def(
      "can_cast", [](nb::handle from, DType to) { return can_cast(type_of("can_cast", from), to); },
      nb::sig("def can_cast(from_: DType | Array, to: DType, /) -> bool"),
      "Whether `to` holds every value of `from_`, by NumPy's rules for safe casts.");
  module.def(
      "isdtype", is_of_kind, "dtype"_a, "kind"_a,
      nb::sig("def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool"),
      "Whether `dtype` is the type `kind`, or is 'bool', 'signed integer', 'unsigned "
      "integer', 'integral', 'real floating' or 'numeric'. Of a tuple, any may match.");
}

}  // namespace weft::python
