// Ranges are read as a view. All else is one gather or scatter along the merged axes, whose starts
// and steps are run-time values, so that a loop over them keeps its plan.

#include "ops/selection.h"

#include <algorithm>
#include <numeric>

#include "core/format.h"
#include "ops/gradient.h"
#include "ops/nodes.h"

namespace weft::ops {
namespace {

/// From this many elements on, copying the target costs more than one more dispatch.
constexpr int64_t large_target = 1 << 14;

/// In `a[i] += 1` the values read the target. Once they are stored, it can be updated in place.
Array stored_first_if_that_pays(std::string_view operation, const Array& values, const Array& x) {
  const bool may_read_target = Internals::node(x).use_count() > 1;
  if (!may_read_target || x.size() < large_target || values.size() > x.size() / 4) return values;
  return reshaped(operation, stored(operation, flattened(operation, values)), values.shape());
}

}  // namespace

Array Selection::read(const Array& x) const {
  const Shape strides = graph::dense_layout(source_shape()).strides;
  std::vector<Pick> rest = picks_;
  Shape shape;
  graph::Layout layout;
  for (size_t axis = 0; axis < rest.size(); ++axis) {
    Pick& pick = rest[axis];
    layout.offset += pick.range.start * strides[axis];
    layout.strides.push_back(pick.range.step * strides[axis]);
    if (!pick.indices.defined()) pick = {pick.range.length, {.length = pick.range.length}};
    shape.push_back(pick.size);
  }
  const Array ranges = view(operation_, x, shape, layout);
  const std::optional<Merged> merged = merge(rest);
  if (!merged) return reshaped(operation_, ranges, shape_);

  const Array source = reshaped(operation_, ranges, merged->shape);
  const Array taken =
      take(operation_, source, flattened(operation_, merged->positions), merged->axis, true);
  return permute_dims(reshaped(operation_, taken, shape_), result_order());
}

Array Selection::write(const Array& x, const Operand& values) const {
  check_same_device(operation_, x, values);
  Array update = values.array() ? arrange(convert(operation_, *values.array(), x.dtype()))
                                : conform(operation_, values, shape_, x.dtype(), device_);
  const std::optional<Merged> merged = merge(picks_);
  if (!merged) return unshared(operation_, reshaped(operation_, update, x.shape()));
  if (update.size() == 0) return x;
  if (values.array()) update = stored_first_if_that_pays(operation_, update, x);

  const auto& [shape, axis, positions] = *merged;
  const Array target = reshaped(operation_, x, shape);
  update = reshaped(operation_, update, resized(shape, axis, positions.size()));
  if (is_distinct()) {
    return reshaped(operation_, put_distinct(operation_, target, positions, update, axis),
                    x.shape());
  }
  const Shape line = resized(Shape::filled(shape.size(), 1), axis, positions.size());
  const Array written = put(operation_, target, reshaped(operation_, positions, line), update,
                            static_cast<int>(axis));
  return reshaped(operation_, written, x.shape());
}

Shape Selection::source_shape() const {
  Shape shape;
  for (const Pick& pick : picks_) shape.push_back(pick.size);
  return shape;
}

std::optional<Selection::Merged> Selection::merge(const std::vector<Pick>& picks) const {
  size_t first = 0;
  size_t end = picks.size();
  while (first < end && picks[first].is_whole()) ++first;
  while (first < end && picks[end - 1].is_whole()) --end;
  if (first == end) return std::nullopt;

  Shape shape;
  for (size_t axis = 0; axis < picks.size(); ++axis) {
    if (axis <= first || axis >= end) shape.push_back(1);
    shape.back() *= picks[axis].size;
  }
  return Merged{shape, first, positions(std::span(picks).subspan(first, end - first))};
}

Array Selection::positions(std::span<const Pick> picks) const {
  const auto is_array = [](const Pick& pick) { return pick.indices.defined(); };
  if (picks.size() == 1 && is_array(picks[0])) return picks[0].indices;

  // From the last axis back, so that each new term leads the shape.
  const Pick* first_array = std::to_address(std::ranges::find_if(picks, is_array));
  Array ranges = constant(operation_, 0, {}, i32, device_);
  Array arrays = ranges;
  int64_t stride = 1;
  for (size_t axis = picks.size(); axis-- > 0; stride *= picks[axis].size) {
    const Pick& pick = picks[axis];
    const Range& range = pick.range;
    if (is_array(pick)) {
      arrays = arrays + checked_indices(pick) * stride;
    } else if (range.length == 1) {
      ranges = ranges + range.start * stride;
    } else {
      const Array steps = iota(operation_, {range.length}, device_) * (range.step * stride);
      ranges = expand_dims(steps + range.start * stride, -1) + flattened(operation_, ranges);
    }
    if (&pick == first_array) {
      ranges = expand_dims(flattened(operation_, arrays), -1) + flattened(operation_, ranges);
    }
  }
  return ranges;
}

/// Out of range along one axis may be in range of the merged one, so each index is looked up in a
/// table of its own axis.
Array Selection::checked_indices(const Pick& pick) const {
  if (pick.checked) return pick.indices;
  return take(operation_, iota(operation_, {pick.size}, device_), pick.indices, 0, true);
}

bool Selection::is_distinct() const {
  const auto tells_all_apart = [&](const Pick& pick) {
    return pick.distinct && pick.indices.size() == common_.elements();
  };
  return !common_at_ || std::ranges::any_of(picks_, tells_all_apart);
}

std::vector<int> Selection::result_order() const {
  std::vector<int> order(shape_.size());
  std::iota(order.begin(), order.end(), 0);
  if (common_leads_) {
    const auto common = order.begin() + static_cast<int>(common_at_.value_or(0));
    std::rotate(order.begin(), common, common + std::ssize(common_));
  }
  return order;
}

/// `values`, which broadcast to NumPy's result, in the shape `shape_`.
Array Selection::arrange(const Array& values) const {
  const std::vector<int> order = result_order();
  Shape result;
  std::vector<int> inverse(order.size());
  for (const int axis : order) {
    inverse[axis] = static_cast<int>(result.size());
    result.push_back(shape_[axis]);
  }
  Shape given = values.shape();
  while (given.size() > result.size() && given[0] == 1) given.erase(0);
  if (!broadcasts_to(given, result)) {
    fail<ValueError>("{}: values of shape {} do not broadcast to the indexed shape, {}.",
                     operation_, values.shape(), result);
  }
  return permute_dims(broadcast(operation_, reshaped(operation_, values, given), result), inverse);
}

}  // namespace weft::ops
