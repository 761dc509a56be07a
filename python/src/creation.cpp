#include "weft/ops/creation.h"

#include "array_arguments.h"
#include "binding.h"
#include "indexing.h"

namespace weft::python {
namespace {

using OptionalType = std::optional<DType>;

void bind_filled(nb::module_& module) {
  const auto dtype = "dtype"_a = nb::none();
  const auto device = "device"_a = nb::none();
  const auto of_shape = [&](const char* name, decltype(&zeros) make, const char* doc) {
    module.def(
        name,
        [make](const Shape& shape, OptionalType type, const Device& place) {
          return make(shape, type.value_or(f32), place);
        },
        "shape"_a, dtype, nb::kw_only(), device, doc);
  };
  of_shape("zeros", zeros, "Zeros, by default in float32.");
  of_shape("ones", ones, "Ones, by default in float32.");
  of_shape("empty", empty, "An array whose values do not matter, by default in float32.");
  module.def(
      "full",
      [](const Shape& shape, Scalar value, OptionalType type, const Device& place) {
        return full(shape, value, type.value_or(result_type(boolean, value)), place);
      },
      "shape"_a, "fill_value"_a, dtype, nb::kw_only(), device,
      "`fill_value` everywhere, by default in bool, int64 or float32, as its kind is.");

  module.def("zeros_like", zeros_like, "x"_a, dtype, nb::kw_only(), device,
             "Zeros in the shape of `x`, and by default in its type and on its device.");
  module.def("ones_like", ones_like, "x"_a, dtype, nb::kw_only(), device,
             "Ones in the shape of `x`, and by default in its type and on its device.");
  module.def("empty_like", empty_like, "x"_a, dtype, nb::kw_only(), device,
             "Any values in the shape of `x`, and by default in its type and on its device.");
  module.def("full_like", full_like, "x"_a, "fill_value"_a, dtype, nb::kw_only(), device,
             "`fill_value` in the shape of `x`, and by default in its type and on its device.");
}

void bind_ranges(nb::module_& module) {
  module.def(
      "arange",
      [](Scalar start, std::optional<Scalar> stop, Scalar step, OptionalType dtype,
         const Device& device) {
        return arange(stop ? start : Scalar(0), stop.value_or(start), step, dtype, device);
      },
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, nb::kw_only(), "dtype"_a = nb::none(),
      "device"_a = nb::none(),
      "From `start` in steps of `step`, short of `stop`; with no `stop`, from 0 short of "
      "`start`.\n\n"
      "The type is float32 if any of the three is a float, and otherwise int64.");
  module.def(
      "linspace",
      [](double start, double stop, int64_t num, OptionalType dtype, const Device& device,
         bool endpoint) {
        return linspace(start, stop, num, endpoint, dtype.value_or(f32), device);
      },
      "start"_a, "stop"_a, "num"_a = 50, nb::kw_only(), "dtype"_a = nb::none(),
      "device"_a = nb::none(), "endpoint"_a = true,
      "`num` evenly spaced numbers from `start` to `stop`, by default in float32.");
}

void bind_grids(nb::module_& module) {
  module.def(
      "meshgrid",
      [](const nb::args& arrays, const std::string& indexing) {
        return to_tuple(meshgrid(arrays_in("meshgrid", arrays), indexing));
      },
      "arrays"_a, "indexing"_a = "xy",
      nb::sig("def meshgrid(*arrays: Array, indexing: str = 'xy') -> tuple[Array, ...]"),
      "Each vector repeated over the grid that they span. 'xy' swaps the first two axes, and "
      "'ij' does not.");
  module.def(
      "eye",
      [](int64_t rows, std::optional<int64_t> columns, int64_t k, OptionalType dtype,
         const Device& device) { return eye(rows, columns, k, dtype.value_or(f32), device); },
      "n_rows"_a, "n_cols"_a = nb::none(), "k"_a = 0, nb::kw_only(), "dtype"_a = nb::none(),
      "device"_a = nb::none(), "Ones on the diagonal `k` above the main one, and zeros elsewhere.");
  module.def("tril", tril, "x"_a, "k"_a = 0, "The matrices of `x` with zeros above diagonal `k`.");
  module.def("triu", triu, "x"_a, "k"_a = 0, "The matrices of `x` with zeros below diagonal `k`.");
}

}  // namespace

void bind_creation(nb::module_& module) {
  bind_filled(module);
  bind_ranges(module);
  bind_grids(module);
}

}  // namespace weft::python
