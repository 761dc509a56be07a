// Arrays made of another's elements over again: tile, repeat and roll.

#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/picking.h"

namespace weft {
namespace {

void check_count(std::string_view operation, int64_t count) {
  if (count < 0)
    fail<ValueError>("{}: a count of {} is negative. Give 0 or more.", operation, count);
}

/// Each block of the axes from `first` on, `count` times in a row, which lengthens `axis`.
Array repeat_blocks(std::string_view operation, const Array& x, size_t first, size_t axis,
                    int64_t count) {
  check_count(operation, count);
  if (count == 1) return x;
  Shape shape = x.shape();
  graph::Layout layout = graph::dense_layout(shape);
  shape.insert(first, count);
  layout.strides.insert(first, 0);
  const Array copies = ops::view(operation, x, shape, layout);
  return ops::reshaped(operation, copies, ops::resized(x.shape(), axis, x.shape()[axis] * count));
}

/// The positions 0, 1, ..., each as often as its count says.
std::vector<int32_t> repeated_positions(const std::vector<int64_t>& counts) {
  int64_t total = 0;
  for (const int64_t count : counts) {
    check_count("repeat", count);
    if (count > graph::max_elements - total) {
      fail<ValueError>("repeat: the counts add up to more than {}. Work in pieces.",
                       graph::max_elements);
    }
    total += count;
  }
  std::vector<int32_t> positions;
  positions.reserve(total);
  for (int32_t i = 0; i < std::ssize(counts); ++i) positions.insert(positions.end(), counts[i], i);
  return positions;
}

Array repeat_along(const Array& x, const Operand& repeats, size_t axis) {
  const Array* counts = repeats.array();
  const int64_t* count = counts ? nullptr : std::get_if<int64_t>(&repeats.scalar()->value());
  if (count) return repeat_blocks("repeat", x, axis + 1, axis, *count);
  if (!counts || !is_integer(counts->dtype())) {
    fail<TypeError>("repeat: the counts must be integers. Convert them with astype.");
  }
  if (!ops::broadcasts_to(counts->shape(), {x.shape()[axis]})) {
    fail<ValueError>("repeat: counts of shape {} do not match axis {} of shape {}.",
                     counts->shape(), axis, x.shape());
  }
  ops::check_same_device("repeat", x, repeats);
  if (counts->size() == 1) return repeat_along(x, counts->item<int64_t>(), axis);
  const Array positions = asarray(repeated_positions(counts->to_vector<int64_t>()), x.device());
  return ops::take("repeat", x, positions, axis, false);
}

Array roll_along(const Array& x, int64_t shift, int axis) {
  const int64_t size = x.shape()[ops::check_axis("roll", axis, x.shape())];
  if (size == 0 || shift % size == 0) return x;
  const int64_t cut = -(shift % size);
  return concat({slice(x, axis, cut, std::nullopt), slice(x, axis, 0, cut)}, axis);
}

}  // namespace

Array tile(const Array& x, const Shape& repetitions) {
  const size_t rank = std::max(x.shape().size(), repetitions.size());
  const Shape counts = ops::joined(Shape::filled(rank - repetitions.size(), 1), repetitions);
  Array tiled =
      ops::reshaped("tile", x, ops::joined(Shape::filled(rank - x.shape().size(), 1), x.shape()));
  for (size_t axis = rank; axis-- > 0;)
    tiled = repeat_blocks("tile", tiled, axis, axis, counts[axis]);
  return ops::unshared("tile", tiled);
}

Array repeat(const Array& x, const Operand& repeats, std::optional<int> axis) {
  if (!axis) return repeat(ops::flattened("repeat", x), repeats, 0);
  return ops::unshared("repeat",
                       repeat_along(x, repeats, ops::check_axis("repeat", *axis, x.shape())));
}

Array roll(const Array& x, int64_t shift, const Axes& axes) {
  return roll(x, std::vector{shift}, axes);
}

Array roll(const Array& x, const std::vector<int64_t>& shifts, const Axes& axes) {
  if (!axes.list()) {
    return ops::reshaped("roll", roll(ops::flattened("roll", x), shifts, 0), x.shape());
  }
  const std::vector<int>& list = *axes.list();
  const std::optional<Shape> count = ops::try_broadcast({std::ssize(shifts)}, {std::ssize(list)});
  if (!count) {
    fail<ValueError>("roll: {} shifts are given for {} axes. Give one, or one for each axis.",
                     shifts.size(), list.size());
  }
  Array rolled = x;
  for (int64_t i = 0; i < count->back(); ++i) {
    rolled = roll_along(rolled, shifts[i % std::ssize(shifts)], list[i % std::ssize(list)]);
  }
  return ops::unshared("roll", rolled);
}

}  // namespace weft
