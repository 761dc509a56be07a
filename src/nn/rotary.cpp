// A table is (..., length, 2, 2, half): for each half of the input, what it adds to each half of
// the output. The embedding is then views and products alone, which fuse into the matmul before it.

#include "core/format.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

constexpr std::string_view rotary_name = "rotary_embedding";

/// Entry `index` of axis `axis` of `x` seen as `seen`, broadcast to `target` once that axis is gone
/// or, with `keep_axis`, has size 1.
Array entry(const Array& x, Shape seen, size_t axis, int64_t index, bool keep_axis,
            const Shape& target) {
  graph::Layout layout = graph::dense_layout(seen);
  layout.offset = index * layout.strides[axis];
  seen[axis] = 1;
  if (!keep_axis) {
    seen.erase(axis);
    layout.strides.erase(axis);
  }
  return ops::view(rotary_name, x, target, ops::broadcast_layout(seen, layout, target));
}

void check_shapes(const Shape& x, const Shape& table) {
  if (x.empty() || x.back() % 2 != 0) {
    fail<ValueError>("{}: the input has shape {}. Its last size must be even.", rotary_name, x);
  }
  const Shape positions = ops::leading(table, 3);
  if (ops::joined(positions, {2, 2, x.back() / 2}) != table ||
      !ops::broadcasts_to(positions, ops::leading(x, 1))) {
    fail<ValueError>(
        "{}: a table of shape {} does not match an input of shape {}. Make it with rotary_table, "
        "from angles of shape (..., length, {}).",
        rotary_name, table, x, x.back() / 2);
  }
}

}  // namespace

Array rotary_table(const Array& angles) {
  if (angles.ndim() == 0) {
    fail<ValueError>(
        "rotary_table: the angles have shape (). They must be (..., length, head size / 2).");
  }
  const Shape spread = ops::joined(ops::leading(angles.shape(), 1), {1, 1, angles.shape(-1)});
  const Array theta = reshape(widen(angles), spread);
  const Array sine = sin(theta);
  const Array place = ops::iota("rotary_table", {2, 2, 1}, angles.device());
  return where(place == 1, sine, where(place == 2, -sine, cos(theta)));
}

Array rotary_embedding(const Array& x, const Array& table) {
  check_shapes(x.shape(), table.shape());
  const Shape halves = ops::joined(ops::leading(x.shape(), 1), {2, x.shape(-1) / 2});
  const Array wide = widen(x);
  const Array rotations = astype(table, wide.dtype());
  const auto share = [&](int64_t half) {
    return entry(wide, halves, halves.size() - 2, half, true, halves) *
           entry(rotations, table.shape(), table.shape().size() - 3, half, false, halves);
  };
  const Array from_first = share(0);
  return narrow_like(x, ops::reshaped(rotary_name, from_first + share(1), x.shape()));
}

}  // namespace weft::nn
