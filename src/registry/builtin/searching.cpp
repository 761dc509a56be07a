// Indexing, sorting and searching.

#include "registry/builtin/table.h"

namespace weft::registry {
namespace {

/// With no axis, a function works along the only one of the flat array.
Array flat_unless(MaybeAxis axis, const Array& x) { return axis ? x : reshape(x, {x.size()}); }

Array take_any(const Array& x, const Value& indices, MaybeAxis axis) {
  const auto* position = indices.get_if<int64_t>();
  const Operand places =
      position ? full({}, *position, i64, x.device()) : operand_beside(indices, x);
  return take(flat_unless(axis, x), *places.array(), axis.value_or(0));
}

template <auto sorting>
Array sorted(const Array& x, MaybeAxis axis, bool descending, bool /*stable*/) {
  return sorting(flat_unless(axis, x), axis.value_or(0), descending);
}

template <auto... fields>
std::vector<Array> unique_fields(const Array& x) {
  const Unique unique = unique_all(x);
  return {unique.values, unique.*fields...};
}

}  // namespace

void add_indexing(Table& table) {
  const std::string writing = "x: Array, indices: Array, values: Operand, axis: int = -1";
  table.row("take", "x: Array, indices: Array | Ints, axis: int | None = None", take_any);
  table.row(
      "take_along_axis", "x: Array, indices: Array, axis: int | None = -1",
      +[](const Array& x, const Array& indices, MaybeAxis axis) {
        return take_along_axis(flat_unless(axis, x), indices, axis.value_or(0));
      });
  table.row("put_along_axis", writing, put_along_axis);
  table.row("add_along_axis", writing, add_along_axis);
  table.row("dynamic_slice", "x: Array, axis: int, start: Array | int, length: int", dynamic_slice);
  table.row("update_slice", "x: Array, update: Array, axis: int, start: Array | int", update_slice);
  table
      .row(
          "copy_into", "&destination: Array, values: Operand | list[float] -> None",
          +[](Value& destination, const Value& values) {
            Array target = destination.array();
            copy_into(target, operand_beside(values, target));
            destination = target;
            return Value();
          })
      .untraceable();
}

void add_searching(Table& table) {
  const std::string sorting =
      "x: Array, axis: int | None = -1, *, descending: bool = False, stable: bool = True";
  table.row("sort", sorting, sorted<sort>);
  table.row("argsort", sorting, sorted<argsort>);
  table.row(
      "top_k", "x: Array, k: int, axis: int = -1, *, largest: bool = True -> (values, indices)",
      +[](const Array& x, int64_t k, int axis, bool largest) {
        const TopK best = top_k(x, k, axis, largest);
        return std::vector{best.values, best.indices};
      });
  table.row(
      "searchsorted",
      "x1: Array, x2: Operand | list[float], side: str = 'left', sorter: Array | None = None",
      +[](const Array& x1, const Value& x2, std::string_view side,
          const std::optional<Array>& sorter) {
        return searchsorted(x1, operand_beside(x2, x1),
                            static_cast<Side>(choose("side", side, {"left", "right"})), sorter);
      });
  table.row(
      "isin", "x1: Operand, x2: Operand | list[float], *, invert: bool = False",
      +[](const Operand& x1, const Value& x2, bool invert) {
        return isin(x1, operand_beside(x2, x1), invert);
      });

  table.row("nonzero", "x: Array -> list[Array]", nonzero).untraceable();
  table.row("unique_values", "x: Array", unique_values).untraceable();
  table
      .row("unique_all", "x: Array -> (values, indices, inverse_indices, counts)",
           unique_fields<&Unique::indices, &Unique::inverse_indices, &Unique::counts>)
      .untraceable();
  table.row("unique_counts", "x: Array -> (values, counts)", unique_fields<&Unique::counts>)
      .untraceable();
  table
      .row("unique_inverse", "x: Array -> (values, inverse_indices)",
           unique_fields<&Unique::inverse_indices>)
      .untraceable();
}

}  // namespace weft::registry
