#include "weft/ops/statistics.h"

#include "binding.h"

namespace weft::python {
namespace {

void bind_reductions(nb::module_& module) {
  const auto axis = "axis"_a = nb::none();
  const auto keepdims = "keepdims"_a = false;

  const auto plain = [&](const char* name, auto reduce, const char* doc) {
    module.def(name, reduce, "x"_a, axis, nb::kw_only(), keepdims, doc);
  };
  plain("max", max, "The largest element along `axis`, or of all. NaN wins.");
  plain("min", min, "The smallest element along `axis`, or of all. NaN wins.");
  plain("mean", mean, "The mean along `axis`, or of all elements. Integers give float32.");
  plain("all", all, "Whether every element along `axis`, or in the array, is true or not zero.");
  plain("any", any, "Whether some element along `axis`, or in the array, is true or not zero.");
  plain("count_nonzero", count_nonzero, "How many elements along `axis`, or in all, are not zero.");
  plain("argmax", argmax,
        "The index of the first largest element along `axis`, or in the flat array.");
  plain("argmin", argmin,
        "The index of the first smallest element along `axis`, or in the flat array.");

  using Total = Array (*)(const Array&, const Axes&, bool, std::optional<DType>);
  const auto total = [&](const char* name, Total reduce, const char* doc) {
    module.def(
        name,
        [reduce](const Array& x, const Axes& axes, std::optional<DType> dtype, bool keep) {
          return reduce(x, axes, keep, dtype);
        },
        "x"_a, axis, nb::kw_only(), "dtype"_a = nb::none(), keepdims, doc);
  };
  total("sum", sum, "The sum along `axis`, or of all elements. Integers and bool give int64.");
  total("prod", prod,
        "The product along `axis`, or of all elements. Integers and bool give int64.");

  const auto spread = [&](const char* name, decltype(&var) reduce, const char* doc) {
    module.def(
        name,
        [reduce](const Array& x, const Axes& axes, double correction, bool keep) {
          return reduce(x, axes, keep, correction);
        },
        "x"_a, axis, nb::kw_only(), "correction"_a = 0.0, keepdims, doc);
  };
  spread("var", var, "The variance, which divides by the number of elements less `correction`.");
  spread("std", weft::std, "The standard deviation: the square root of `var`.");
}

}  // namespace

void bind_statistics(nb::module_& module) {
  bind_reductions(module);
  const auto running = [&](const char* name, decltype(&cumulative_sum) scan, const char* doc) {
    module.def(name, scan, "x"_a, "axis"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
               "include_initial"_a = false, doc);
  };
  running("cumulative_sum", cumulative_sum,
          "Running sums along `axis`, which a vector may omit. `include_initial` puts 0 first.");
  running(
      "cumulative_prod", cumulative_prod,
      "Running products along `axis`, which a vector may omit. `include_initial` puts 1 first.");
  module.def("diff", diff, "x"_a, nb::kw_only(), "axis"_a = -1, "n"_a = 1, "prepend"_a = nb::none(),
             "append"_a = nb::none(),
             "Each element less the one before it, `n` times over, after joining `prepend` and "
             "`append` to the ends of `axis`.");
}

}  // namespace weft::python
