#include "weft/ops/searching.h"

#include "core/format.h"
#include "indexing.h"

namespace weft::python {
namespace {

template <class... Arrays>
nb::object named_tuple(const char* type, const Arrays&... fields) {
  return nb::module_::import_("weft._results").attr(type)(fields...);
}

Side to_side(const std::string& name) {
  if (name == "left" || name == "right") return name == "left" ? Side::left : Side::right;
  fail<ValueError>("searchsorted: side is '{}'. Use 'left' or 'right'.", name);
}

Operand operand_beside(std::string_view operation, nb::handle object, const Operand& neighbour) {
  const Array* array = neighbour.array();
  if (auto operand = array ? as_operand_beside(object, *array) : as_operand(object))
    return *operand;
  fail<TypeError>("{}: x2 cannot be a {}. Give an array or a number.", operation,
                  python::type_name(object));
}

void bind_sorts(nb::module_& module) {
  const auto define = [&](const char* name, auto* function, const char* doc) {
    module.def(
        name,
        [function](const Array& x, std::optional<int> axis, bool descending, bool /*stable*/) {
          const AlongAxis along(x, axis);
          return function(along.array, along.axis, descending);
        },
        "x"_a, "axis"_a.none() = -1, nb::kw_only(), "descending"_a = false, "stable"_a = true, doc);
  };
  define("sort", sort, "Sorts `axis`, always stably. NaN is larger than every number.");
  define("argsort", argsort, "The int64 indices that sort `axis`, always stably.");
  module.def(
      "top_k",
      [](const Array& x, int64_t k, int axis, bool largest) {
        const TopK best = top_k(x, k, axis, largest);
        return named_tuple("TopKResult", best.values, best.indices);
      },
      "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "largest"_a = true,
      nb::sig("def top_k(x: Array, k: int, axis: int = -1, *, largest: bool = True) "
              "-> weft._results.TopKResult"),
      "The `k` largest or smallest along `axis`, best first, and their indices.");
}

void bind_searches(nb::module_& module) {
  module.def(
      "nonzero", [](const Array& x) { return to_tuple(nonzero(x)); }, "x"_a,
      "The coordinates of the elements that are not zero, one array an axis. It waits for `x`.");
  module.def(
      "searchsorted",
      [](const Array& x1, nb::handle x2, const std::string& side, const OptionalArray& sorter) {
        return searchsorted(x1, operand_beside("searchsorted", x2, x1), to_side(side),
                            sorter.defined() ? std::optional<Array>(sorter) : std::nullopt);
      },
      "x1"_a, "x2"_a, "side"_a = "left", "sorter"_a = nb::none(),
      nb::sig(
          "def searchsorted(x1: Array, x2: Array | numpy.typing.ArrayLike, /, "
          "side: typing.Literal['left', 'right'] = 'left', sorter: Array | None = None) -> Array"),
      "Where `x2` would go in the sorted vector `x1`: before equal elements, or after them.\n\n"
      "If `x1` is not in order, `sorter` holds the indices that put it in order.");
  module.def(
      "isin",
      [](const Operand& x1, nb::handle x2, bool invert) {
        return isin(x1, operand_beside("isin", x2, x1), invert);
      },
      "x1"_a, "x2"_a, nb::kw_only(), "invert"_a = false,
      nb::sig("def isin(x1: Array | float, x2: Array | numpy.typing.ArrayLike, /, *, "
              "invert: bool = False) -> Array"),
      "Whether each element of `x1` is among those of `x2`.");
}

void bind_sets(nb::module_& module) {
  module.def("unique_values", unique_values, "x"_a,
             "The distinct elements, in ascending order. No NaN equals another. It waits for `x`.");
  module.def(
      "unique_all",
      [](const Array& x) {
        const Unique unique = unique_all(x);
        return named_tuple("UniqueAllResult", unique.values, unique.indices, unique.inverse_indices,
                           unique.counts);
      },
      "x"_a, nb::sig("def unique_all(x: Array, /) -> weft._results.UniqueAllResult"),
      "`unique_values`, where each first occurs, each element's place among them, and the counts.");
  module.def(
      "unique_counts",
      [](const Array& x) {
        const Unique unique = unique_all(x);
        return named_tuple("UniqueCountsResult", unique.values, unique.counts);
      },
      "x"_a, nb::sig("def unique_counts(x: Array, /) -> weft._results.UniqueCountsResult"),
      "`unique_values`, and how often each occurs.");
  module.def(
      "unique_inverse",
      [](const Array& x) {
        const Unique unique = unique_all(x);
        return named_tuple("UniqueInverseResult", unique.values, unique.inverse_indices);
      },
      "x"_a, nb::sig("def unique_inverse(x: Array, /) -> weft._results.UniqueInverseResult"),
      "`unique_values`, and each element's place among them.");
}

}  // namespace

void bind_searching(nb::module_& module) {
  bind_sorts(module);
  bind_searches(module);
  bind_sets(module);
}

}  // namespace weft::python
