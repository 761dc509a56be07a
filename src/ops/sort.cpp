#include "core/format.h"
#include "ops/nodes.h"

namespace weft {

Array ops::sorted_order(std::string_view operation, const Array& x, size_t axis, int64_t keep,
                        bool descending) {
  const Array rows = swapaxes(x, static_cast<int>(axis), -1);
  const Shape shape = resized(rows.shape(), rows.shape().size() - 1, keep);
  const Array order = rows.shape().back() == 1
                          ? constant(operation, 0, shape, i32, x.device())
                          : make(operation, graph::Sort{descending}, shape, i32, {rows});
  return swapaxes(order, static_cast<int>(axis), -1);
}

Array argsort(const Array& x, int axis, bool descending) {
  const size_t sorted = ops::check_axis("argsort", axis, x.shape());
  return astype(ops::sorted_order("argsort", x, sorted, x.shape()[sorted], descending), i64);
}

Array sort(const Array& x, int axis, bool descending) {
  const size_t sorted = ops::check_axis("sort", axis, x.shape());
  const Array order = ops::sorted_order("sort", x, sorted, x.shape()[sorted], descending);
  return ops::gather("sort", x, order, sorted);
}

TopK top_k(const Array& x, int64_t k, int axis, bool largest) {
  const size_t sorted = ops::check_axis("top_k", axis, x.shape());
  if (k < 0 || k > x.shape()[sorted]) {
    fail<ValueError>(
        "top_k: k = {} is out of range for axis {} of shape {}. Give one from 0 to {}.", k, sorted,
        x.shape(), x.shape()[sorted]);
  }
  const Array order = ops::sorted_order("top_k", x, sorted, k, largest);
  return {ops::gather("top_k", x, order, sorted), astype(order, i64)};
}

}  // namespace weft
