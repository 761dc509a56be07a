// Reductions and products.

#include "core/format.h"
#include "registry/builtin/table.h"

namespace weft::registry {
namespace {

using Total = Array (*)(const Array&, const Axes&, bool, MaybeType);

template <Total reduce>
Array total(const Array& x, const Axes& axes, MaybeType dtype, bool keepdims) {
  return reduce(x, axes, keepdims, dtype);
}

template <auto reduce>
Array spread(const Array& x, const Axes& axes, double correction, bool keepdims) {
  return reduce(x, axes, keepdims, correction);
}

Array tensordot_over(const Array& a, const Array& b, const Value& axes) {
  const auto* pair = axes.get_if<Values>();
  if (pair == nullptr) return tensordot(a, b, axes.as<int>());
  if (pair->size() != 2) {
    fail<TypeError>("axes is {}. Give a count, or a pair of lists of axes.", to_string(axes));
  }
  return tensordot(a, b, pair->front().as<std::vector<int>>(), pair->back().as<std::vector<int>>());
}

}  // namespace

void add_statistics(Table& table) {
  const std::string over_axes = "x: Array, axis: Ints | None = None, *, ";
  const std::string along_axis = "x: Array, axis: int | None = None, *, ";
  const std::string keepdims = "keepdims: bool = False";
  const std::string typed = "dtype: DType | None = None, ";
  const std::string corrected = "correction: float = 0.0, ";
  const std::string running = along_axis + typed + "include_initial: bool = False";

  table.row("max", over_axes + keepdims, weft::max);
  table.row("min", over_axes + keepdims, weft::min);
  table.row("mean", over_axes + keepdims, mean);
  table.row("all", over_axes + keepdims, all);
  table.row("any", over_axes + keepdims, any);
  table.row("count_nonzero", over_axes + keepdims, count_nonzero);
  table.row("argmax", along_axis + keepdims, argmax);
  table.row("argmin", along_axis + keepdims, argmin);
  table.row("sum", over_axes + typed + keepdims, total<sum>);
  table.row("prod", over_axes + typed + keepdims, total<prod>);
  table.row("var", over_axes + corrected + keepdims, spread<var>);
  table.row("std", over_axes + corrected + keepdims, spread<weft::std>);
  table.row("cumulative_sum", running, cumulative_sum);
  table.row("cumulative_prod", running, cumulative_prod);
  table.row("diff",
            "x: Array, *, axis: int = -1, n: int = 1, prepend: Operand | None = None, "
            "append: Operand | None = None",
            diff);
}

void add_linalg(Table& table) {
  table.row("matmul", "x1: Array, x2: Array, *, out_dtype: DType | None = None", matmul);
  table.row("vecdot", "x1: Array, x2: Array, *, axis: int = -1", vecdot);
  table.row("tensordot", "x1: Array, x2: Array, axes: int | list = 2", tensordot_over);
  table.row("einsum", "subscripts: str, *operands: Array", einsum);
}

}  // namespace weft::registry
