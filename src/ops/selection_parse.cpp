// From the entries of a NumPy index to what they pick of each axis.

#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/selection.h"

namespace weft::ops {
namespace {

template <class T>
bool holds(const Index& entry) {
  return std::holds_alternative<T>(entry.value());
}

/// Whether NumPy counts the entry among the advanced ones, when there is an array.
bool is_advanced(const Index& entry) {
  return !holds<Slice>(entry) && !holds<Ellipsis>(entry) && !holds<NewAxis>(entry);
}

bool advanced_entries_are_apart(const std::vector<Index>& index) {
  const auto first = std::ranges::find_if(index, is_advanced);
  return std::any_of(std::find_if_not(first, index.end(), is_advanced), index.end(), is_advanced);
}

template <class T>
void check_fits(std::string_view operation, const HostIndex<T>& array) {
  if (std::ssize(array.values) == array.shape.elements()) return;
  fail<ValueError>("{}: {} values do not fit an index of shape {}.", operation, array.values.size(),
                   array.shape);
}

bool all_differ(std::vector<int32_t> values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

}  // namespace

size_t axes_taken(const Index& entry) {
  if (const auto* mask = std::get_if<HostIndex<bool>>(&entry.value())) return mask->shape.size();
  const auto* array = std::get_if<Array>(&entry.value());
  if (array != nullptr && array->dtype() == boolean) return array->shape().size();
  return holds<Ellipsis>(entry) || holds<NewAxis>(entry) ? 0 : 1;
}

Selection::Selection(std::string_view operation, const Array& x, const std::vector<Index>& index)
    : operation_(operation), indexed_(x.shape()), device_(x.device()) {
  size_t taken = 0;
  for (const Index& entry : index) {
    taken += axes_taken(entry);
    if (const auto* array = std::get_if<Array>(&entry.value())) {
      check_same_device(operation, x, *array);
    }
  }
  if (taken > indexed_.size()) {
    fail<IndexError>("{}: too many indices: shape {} has {} axes, and {} are indexed.", operation,
                     indexed_, indexed_.size(), taken);
  }
  if (std::ranges::count_if(index, holds<Ellipsis>) > 1) {
    fail<IndexError>("{}: an index may have only one ellipsis.", operation);
  }
  spare_axes_ = indexed_.size() - taken;
  picks_.reserve(indexed_.size());
  for (const Index& entry : index) std::visit([&](const auto& each) { add(each); }, entry.value());
  add(ellipsis);

  if (!common_at_) return;
  for (size_t i = 0; i < common_.size(); ++i) shape_.insert(*common_at_ + i, common_[i]);
  common_leads_ = advanced_entries_are_apart(index);
}

int64_t Selection::wrap(int64_t number) const {
  const int64_t size = indexed_[next_axis_];
  if (number < -size || number >= size) {
    fail<IndexError>("{}: index {} is out of range for axis {} of shape {}, which has size {}.",
                     operation_, number, next_axis_, indexed_, size);
  }
  return number < 0 ? number + size : number;
}

void Selection::add(int64_t number) {
  const Range one{.start = wrap(number), .length = 1};
  picks_.push_back({indexed_[next_axis_++], one});
}

void Selection::add(const Slice& slice) {
  const int64_t size = indexed_[next_axis_++];
  picks_.push_back({size, resolve_slice(operation_, slice, size)});
  shape_.push_back(picks_.back().range.length);
}

void Selection::add(Ellipsis /*mark*/) {
  for (; spare_axes_ > 0; --spare_axes_) add(Slice{});
}

void Selection::add(NewAxis /*mark*/) { shape_.push_back(1); }

void Selection::add(const Array& array) {
  if (array.dtype() == boolean) {
    const int64_t size = take_mask_axes(array.shape());
    add_indices({.size = size, .indices = true_positions(operation_, array), .distinct = true});
  } else if (is_integer(array.dtype())) {
    add_indices({.size = indexed_[next_axis_++], .indices = array, .checked = false});
  } else {
    fail<IndexError>("{}: an index array must hold integers or bools, not {}. Use astype.",
                     operation_, array.dtype());
  }
}

void Selection::add(const HostIndex<int64_t>& integers) {
  check_fits(operation_, integers);
  std::vector<int32_t> wrapped(integers.values.size());
  std::ranges::transform(integers.values, wrapped.begin(),
                         [&](int64_t number) { return static_cast<int32_t>(wrap(number)); });
  add_indices({.size = indexed_[next_axis_++],
               .indices = asarray(wrapped, integers.shape, device_),
               .distinct = all_differ(wrapped)});
}

void Selection::add(const HostIndex<bool>& mask) {
  check_fits(operation_, mask);
  const int64_t size = take_mask_axes(mask.shape);
  std::vector<int32_t> positions;
  for (int64_t i = 0; i < size; ++i) {
    if (mask.values[i]) positions.push_back(static_cast<int32_t>(i));
  }
  add_indices({.size = size, .indices = asarray(positions, device_), .distinct = true});
}

int64_t Selection::take_mask_axes(const Shape& mask) {
  const Shape covered(std::span(indexed_.begin() + next_axis_, mask.size()));
  if (covered != mask) {
    fail<IndexError>("{}: a mask of shape {} does not match shape {} from axis {} on, which is {}.",
                     operation_, mask, indexed_, next_axis_, covered);
  }
  next_axis_ += mask.size();
  return mask.elements();
}

void Selection::add_indices(Pick pick) {
  const std::optional<Shape> common = try_broadcast(common_, pick.indices.shape());
  if (!common) {
    fail<IndexError>("{}: index arrays of shapes {} and {} do not broadcast together.", operation_,
                     common_, pick.indices.shape());
  }
  common_ = *common;
  if (!common_at_) common_at_ = shape_.size();
  picks_.push_back(std::move(pick));
}

}  // namespace weft::ops
