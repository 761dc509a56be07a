// NumPy's `pad`, in each of its modes.

#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/padding.h"
#include "ops/picking.h"

namespace weft {
namespace {

/// One pair for each axis of `x`.
template <class Pair>
std::vector<Pair> for_each_axis(const Array& x, const std::vector<Pair>& pairs,
                                std::string_view what) {
  if (pairs.size() == 1) return std::vector<Pair>(x.shape().size(), pairs[0]);
  if (pairs.size() == x.shape().size()) return pairs;
  fail<ValueError>("pad: {} pairs of {} are given for shape {}. Give one, or one for each axis.",
                   pairs.size(), what, x.shape());
}

struct Margins {
  Shape before;
  Shape after;
};

Margins check_widths(const Array& x, const PadWidths& widths) {
  Margins margins;
  for (const auto& [before, after] : for_each_axis(x, widths, "widths")) {
    if (std::min(before, after) < 0 || std::max(before, after) > graph::max_elements) {
      fail<ValueError>("pad: widths ({}, {}) are out of range. Give them from 0 to {}.", before,
                       after, graph::max_elements);
    }
    margins.before.push_back(before);
    margins.after.push_back(after);
  }
  return margins;
}

/// The entry of an axis of `size` that `mode` shows at each of `places`, which may lie beyond it.
Array folded(const Array& places, int64_t size, PadMode mode) {
  if (mode == PadMode::edge || size == 1) return clip(places, 0, size - 1);
  if (mode == PadMode::wrap) return places % size;
  const int64_t mirror = mode == PadMode::reflect ? 2 * size - 2 : 2 * size - 1;
  const Array phase = places % (mode == PadMode::reflect ? mirror : mirror + 1);
  return minimum(phase, mirror - phase);
}

}  // namespace

Array pad(const Array& x, const PadWidths& widths, Scalar value) {
  const auto [before, after] = check_widths(x, widths);
  return ops::unshared("pad", ops::padded("pad", x, before, after, value));
}

Array pad(const Array& x, const PadWidths& widths, const PadValues& values) {
  const auto [before, after] = check_widths(x, widths);
  const PadValues fills = for_each_axis(x, values, "values");
  const Shape none = Shape::filled(before.size(), 0);
  Array padded = x;
  // Later axes fill the corners, as in NumPy.
  for (size_t axis = 0; axis < none.size(); ++axis) {
    const auto& [first, last] = fills[axis];
    padded = ops::padded("pad", padded, ops::resized(none, axis, before[axis]), none, first);
    padded = ops::padded("pad", padded, none, ops::resized(none, axis, after[axis]), last);
  }
  return ops::unshared("pad", padded);
}

Array pad(const Array& x, const PadWidths& widths, PadMode mode) {
  if (mode == PadMode::constant) return pad(x, widths, Scalar(0));
  const auto [before, after] = check_widths(x, widths);
  Array padded = x;
  for (size_t axis = 0; axis < before.size(); ++axis) {
    if (before[axis] + after[axis] == 0) continue;
    const int64_t size = x.shape()[axis];
    if (size == 0) {
      fail<ValueError>("pad: axis {} of shape {} is empty, so only a constant can pad it.", axis,
                       x.shape());
    }
    const Array places = ops::iota("pad", {before[axis] + size + after[axis]}, x.device());
    padded = ops::take("pad", padded, folded(places - before[axis], size, mode), axis, false);
  }
  return ops::unshared("pad", padded);
}

}  // namespace weft
