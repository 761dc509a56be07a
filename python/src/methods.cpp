// NumPy's usual methods of `Array`.

#include "binding.h"
#include "core/format.h"
#include "weft/interop/dlpack.h"
#include "weft/ops.h"

namespace weft::python {
namespace {

using Self = const Array&;
using OptionalType = std::optional<DType>;
/// `numpy.sum(a)` and its kin call the method of that name, with `out=None`.
using NoOutput = std::nullptr_t;

/// `f(2, 3)` or `f((2, 3))`.
Shape integers_of(const char* operation, const nb::args& arguments) {
  const auto integers =
      as_shape(arguments.size() == 1 ? nb::handle(arguments[0]) : nb::handle(arguments));
  if (integers) return *integers;
  fail<TypeError>("{}: {} is not a list of integers.", operation, nb::repr(arguments).c_str());
}

Array transpose(nb::handle self, const nb::args& axes) {
  if (axes.empty() || axes[0].is_none()) return nb::cast<Array>(self.attr("T"));
  const Shape order = integers_of("transpose", axes);
  return permute_dims(nb::cast<Self>(self), *as_axes(to_python(order))->list());
}

Array to(Self self, const std::optional<Device>& device, OptionalType dtype) {
  return to_array(nb::cast(self), dtype, device);
}

Array computed_in(OptionalType dtype, Self x) { return dtype ? astype(x, *dtype) : x; }

void bind_conversions(nb::class_<Array>& array) {
  array
      .def(
          "astype",
          [](Self self, DType dtype, bool copy) {
            return copy && dtype == self.dtype() ? dlpack::unshared(self) : astype(self, dtype);
          },
          "dtype"_a, nb::kw_only(), "copy"_a = true, "The elements converted to `dtype`.")
      .def("to", to, "device"_a = nb::none(), "dtype"_a = nb::none(),
           "The same values on another device, or of another type.")
      .def("to", nb::overload_cast<Self, DType>(astype), "dtype"_a)
      .def("copy", dlpack::unshared,
           "An array of the same values, which may be assigned to on its own.");
}

void bind_views(nb::class_<Array>& array) {
  const auto flat = [](Self self) { return reshape(self, {self.size()}); };
  array
      .def(
          "reshape",
          [](Self self, const nb::args& shape) {
            return reshape(self, integers_of("reshape", shape));
          },
          nb::sig("def reshape(self, *shape: int | collections.abc.Sequence[int]) -> "
                  "weft._core.Array"),
          "The same elements under another shape. One size may be -1.")
      .def("transpose", transpose,
           nb::sig("def transpose(self, *axes: int | collections.abc.Sequence[int] | None) -> "
                   "weft._core.Array"),
           "A view with the axes in this order, or reversed.")
      .def(
          "flatten", [=](Self self) { return dlpack::unshared(flat(self)); },
          "A copy of the elements along one axis.")
      .def("ravel", flat, "The elements along one axis.")
      .def("swapaxes", swapaxes, "axis1"_a, "axis2"_a, "A view with two axes swapped.")
      .def("squeeze", squeeze, "axis"_a = nb::none(), "Drops these axes of size 1, or all such.");
}

template <class Function, class... Extra>
void define_reduction(nb::class_<Array>& array, const char* name, const Function& function,
                      const char* doc, const Extra&... extra) {
  array.def(name, function, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false,
            "out"_a = nb::none(), extra..., doc);
}

template <class Axis>
auto plain(Array (*reduce)(Self, Axis, bool)) {
  return [reduce](Self self, Axis axis, bool keepdims, NoOutput) {
    return reduce(self, axis, keepdims);
  };
}

auto typed(Array (*reduce)(Self, const Axes&, bool, OptionalType)) {
  return [reduce](Self self, const Axes& axis, bool keepdims, NoOutput, OptionalType dtype) {
    return reduce(self, axis, keepdims, dtype);
  };
}

auto spread(Array (*reduce)(Self, const Axes&, bool, double)) {
  return [reduce](Self self, const Axes& axis, bool keepdims, NoOutput, OptionalType dtype,
                  double ddof) { return reduce(computed_in(dtype, self), axis, keepdims, ddof); };
}

Array typed_mean(Self x, const Axes& axes, bool keepdims, OptionalType dtype) {
  return mean(computed_in(dtype, x), axes, keepdims);
}

void bind_reductions(nb::class_<Array>& array) {
  const auto dtype = "dtype"_a = nb::none();
  const auto ddof = "ddof"_a = 0;
  define_reduction(array, "sum", typed(sum), "The sum over `axis`, or of all.", dtype);
  define_reduction(array, "prod", typed(prod), "The product over `axis`, or of all.", dtype);
  define_reduction(array, "mean", typed(typed_mean), "The mean over `axis`, or of all.", dtype);
  define_reduction(array, "var", spread(var), "The variance, with divisor n - ddof.", dtype, ddof);
  define_reduction(array, "std", spread(weft::std), "The square root of `var`.", dtype, ddof);
  define_reduction(array, "max", plain(max), "The largest over `axis`, or of all.");
  define_reduction(array, "min", plain(min), "The least over `axis`, or of all.");
  define_reduction(array, "all", plain(all), "Whether every element is true.");
  define_reduction(array, "any", plain(any), "Whether any element is true.");
  define_reduction(array, "argmax", plain(argmax), "The index of the first of the largest.");
  define_reduction(array, "argmin", plain(argmin), "The index of the first of the least.");
}

void bind_others(nb::class_<Array>& array) {
  using Axis = std::optional<int>;
  using Bound = const std::optional<Operand>&;
  array
      .def(
          "cumsum",
          [](Self self, Axis axis, OptionalType dtype) {
            return cumulative_sum(axis ? self : reshape(self, {self.size()}), axis, dtype);
          },
          "axis"_a = nb::none(), "dtype"_a = nb::none(),
          "Running sums along `axis`, or of the flat array.")
      .def(
          "clip", [](Self self, Bound min, Bound max) { return clip(self, min, max); },
          "min"_a = nb::none(), "max"_a = nb::none(), "The elements, held between two bounds.")
      .def(
          "round", [](Self self) { return round(self); }, "The nearest integers, ties to even.")
      .def(
          "argsort", [](Self self, int axis) { return argsort(self, axis); }, "axis"_a = -1,
          "The indices that sort `axis`, stably.");
}

}  // namespace

void bind_array_methods(nb::module_& /*module*/) {
  auto array = bound_class<Array>();
  bind_conversions(array);
  bind_views(array);
  bind_reductions(array);
  bind_others(array);
}

}  // namespace weft::python
