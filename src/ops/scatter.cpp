// Scatter takes distinct indices. Sorting makes runs of the repeated ones, and the last of each run
// writes, so there are no atomics and results are repeatable.

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/picking.h"

namespace weft {
namespace {

/// Indices along one axis of a target, sorted stably, and their values in the same order.
class Runs {
 public:
  Runs(std::string_view operation, const Array& target, const Array& indices, const Operand& values,
       DType value_type, int axis)
      : operation_(operation),
        target_(target),
        axis_(ops::check_axis(operation, axis, target.shape())) {
    check(indices);
    shape_ = ops::resized(target.shape(), axis_, indices.shape()[axis_]);
    ops::check_indexable(operation, target, axis_, shape_);
    indices_ = from_the_front(ops::narrow_indices(indices));
    values_ = ops::conform(operation, values, shape_, value_type, target.device());
    if (length() <= 1) return;

    const Array order = ops::sorted_order(operation, indices_, axis_, length(), false);
    indices_ = pick(indices_, order);
    if (values.array()) values_ = pick(values_, order);
  }

  const Array& values() const { return values_; }
  Array old_values() const { return pick(target_, indices_); }

  /// The running sums within each run, in a logarithmic number of steps.
  Array sums() const {
    Array sums = values_;
    for (int64_t step = 1; step < length(); step *= 2) {
      const Array earlier = maximum(positions() - step, 0);
      const Array same_run = (positions() >= step) & (pick(indices_, earlier) == indices_);
      sums = where(same_run, pick(sums, earlier) + sums, sums);
    }
    return sums;
  }

  /// The target, with the last of each run's `values` at the run's index.
  Array write(const Array& values) const {
    if (shape_.elements() == 0) return ops::unshared(operation_, target_);
    std::vector<Array> inputs{target_, ops::broadcast(operation_, indices_, shape_),
                              astype(values, target_.dtype())};
    if (length() > 1) {
      const Array next = minimum(positions() + 1, length() - 1);
      const Array is_last = (next == positions()) | (pick(indices_, next) != indices_);
      inputs.push_back(ops::broadcast(operation_, is_last, shape_));
    }
    const graph::Scatter scatter{static_cast<int>(axis_), false};
    return ops::make(operation_, scatter, target_.shape(), target_.dtype(), inputs);
  }

 private:
  void check(const Array& indices) const {
    ops::check_indices(operation_, indices);
    if (indices.ndim() == target_.ndim() &&
        ops::broadcasts_to(ops::resized(indices.shape(), axis_, 1), target_.shape())) {
      return;
    }
    fail<ValueError>(
        "{}: indices of shape {} do not match shape {}. They need as many axes, of the same sizes "
        "or 1 apart from axis {}.",
        operation_, indices.shape(), target_.shape(), axis_);
  }

  /// Indices that are out of range stay as they are, for the error to name.
  Array from_the_front(const Array& indices) const {
    const int64_t size = target_.shape()[axis_];
    return where((indices < 0) & (indices >= -size), indices + size, indices);
  }

  int64_t length() const { return shape_[axis_]; }

  Array positions() const {
    const Shape line = ops::resized(Shape::filled(shape_.size(), 1), axis_, length());
    return ops::iota(operation_, line, target_.device());
  }

  Array pick(const Array& x, const Array& at) const {
    return ops::gather(operation_, x, at, axis_);
  }

  std::string_view operation_;
  Array target_;
  size_t axis_;
  Shape shape_;  ///< Of the values; the indices broadcast to it.
  Array indices_;
  Array values_;
};

}  // namespace

Array ops::put(std::string_view operation, const Array& x, const Array& indices,
               const Operand& values, int axis) {
  const Runs runs(operation, x, indices, values, x.dtype(), axis);
  return runs.write(runs.values());
}

Array ops::put_distinct(std::string_view operation, const Array& x, const Array& positions,
                        const Operand& values, size_t axis) {
  const Shape shape = resized(x.shape(), axis, positions.size());
  if (shape.elements() == 0) return unshared(operation, x);
  return make(operation, graph::Scatter{static_cast<int>(axis), false}, x.shape(), x.dtype(),
              {x, along_axis(operation, positions, shape, axis),
               conform(operation, values, shape, x.dtype(), x.device())});
}

Array put_along_axis(const Array& x, const Array& indices, const Operand& values, int axis) {
  return ops::put("put_along_axis", x, indices, values, axis);
}

Array add_along_axis(const Array& x, const Array& indices, const Operand& values, int axis) {
  if (!is_floating(x.dtype()) && is_floating(ops::promoted_type(x, values))) {
    fail<TypeError>("add_along_axis: floats cannot be added into {}. Convert with astype.",
                    x.dtype());
  }
  const DType sum_type = is_floating(x.dtype()) ? ops::working_type(x.dtype()) : x.dtype();
  const Runs runs("add_along_axis", x, indices, values, sum_type, axis);
  return runs.write(runs.old_values() + runs.sums());
}

Array update_slice(const Array& x, const Array& update, int axis, const Operand& start) {
  constexpr std::string_view operation = "update_slice";
  const size_t sliced = ops::check_axis(operation, axis, x.shape());
  if (update.ndim() != x.ndim() ||
      !ops::broadcasts_to(ops::resized(update.shape(), sliced, 1), x.shape())) {
    fail<ValueError>(
        "{}: an update of shape {} does not match shape {}. They may differ only along axis {}.",
        operation, update.shape(), x.shape(), sliced);
  }
  const int64_t length = update.shape()[sliced];
  const Array window = ops::window_indices(operation, start, length, x.shape()[sliced], x.device());
  return ops::put_distinct(operation, x, window, update, sliced);
}

}  // namespace weft
