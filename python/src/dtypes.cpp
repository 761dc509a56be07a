// The element types: one Python object for each.

#include <array>
#include <string_view>

#include "binding.h"
#include "core/format.h"

namespace weft::python {
namespace {

/// `DType` itself has a caster that also takes names, so the class wraps it.
struct BoundDType {
  DType dtype;
};

// In the order of DType.
constexpr std::array names{"bool",  "uint8",   "int8",     "uint32",  "int32",
                           "int64", "float16", "bfloat16", "float32", "float64"};
std::array<nb::handle, names.size()> objects;

const char* name_of(const BoundDType& self) { return names.at(static_cast<size_t>(self.dtype)); }

/// The name of a NumPy or PyTorch type.
std::optional<std::string> foreign_name(nb::handle object) {
  if (object.type().attr("__module__").equal(nb::str("torch"))) {
    return std::string(nb::str(object).c_str()).substr(std::string_view("torch.").size());
  }
  const nb::object numpy_dtype = nb::module_::import_("numpy").attr("dtype");
  if (!object.is_type() && !nb::isinstance(object, numpy_dtype)) return std::nullopt;
  return nb::cast<std::string>(numpy_dtype(object).attr("name"));
}

bool equals(const BoundDType& self, nb::handle other) {
  try {
    return as_dtype(other) == self.dtype;
  } catch (const TypeError&) {
    return false;
  }
}

}  // namespace

std::optional<DType> as_dtype(nb::handle object) {
  if (nb::isinstance<BoundDType>(object)) return nb::cast<BoundDType>(object).dtype;
  if (nb::isinstance<nb::str>(object)) return parse_dtype(nb::cast<std::string>(object));
  if (object.is_none() || nb::isinstance<Array>(object)) return std::nullopt;
  // NumPy reads `float` as float64, and to give less would narrow in silence.
  const auto name = foreign_name(object);
  return name ? std::optional(parse_dtype(*name)) : std::nullopt;
}

nb::object to_python(DType dtype) { return nb::borrow(objects.at(static_cast<size_t>(dtype))); }

void bind_dtypes(nb::module_& module) {
  nb::class_<BoundDType>(module, "DType", "The type of an array's elements.", nb::is_final())
      .def(
          "__init__", [](BoundDType* self, DType dtype) { new (self) BoundDType{dtype}; },
          "dtype"_a, "From a name such as \"float16\" or \"f16\", or a NumPy or PyTorch type.")
      .def_prop_ro("name", name_of, "NumPy's name for it.")
      .def_prop_ro(
          "itemsize", [](const BoundDType& self) { return itemsize(self.dtype); },
          "Bytes in one element.")
      .def_prop_ro("__numpy_dtype__",
                   [](const BoundDType& self) {
                     return nb::module_::import_("numpy").attr("dtype")(name_of(self));
                   })
      .def("__eq__", equals, "other"_a.none())
      .def("__hash__", [](const BoundDType& self) { return nb::hash(nb::str(name_of(self))); })
      .def("__str__", name_of)
      .def("__repr__",
           [](const BoundDType& self) { return weft::format("weft.{}", name_of(self)); })
      .def("__reduce__", [](const BoundDType& self) {
        return nb::make_tuple(nb::type<BoundDType>(), nb::make_tuple(name_of(self)));
      });

  for (size_t i = 0; i < names.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    objects.at(i) = nb::cast(BoundDType{dtype}).release();
    // `weft.bool` is set in Python: here it would hide the builtin from the stubs.
    module.attr(dtype == boolean ? "bool_" : names.at(i)) = objects.at(i);
  }
}

}  // namespace weft::python
