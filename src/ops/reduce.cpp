#include <algorithm>

#include "core/format.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "ops/picking.h"

namespace weft {
namespace {

using ops::ReduceOp;

/// An array with the axes to reduce, checked and moved last.
class Reduction {
 public:
  Reduction(std::string_view operation, const Array& x, const Axes& axes, bool keepdims)
      : operation_(operation), x_(x) {
    const Shape& own = x.shape();
    const ops::AxisSet chosen = ops::check_axes(operation, axes, own);
    const Shape strides = graph::dense_layout(own).strides;
    Shape reduced_strides;
    for (size_t axis = 0; axis < own.size(); ++axis) {
      (chosen[axis] ? reduced_ : kept_).push_back(own[axis]);
      (chosen[axis] ? reduced_strides : layout_.strides).push_back(strides[axis]);
      if (keepdims || !chosen[axis]) result_.push_back(chosen[axis] ? 1 : own[axis]);
    }
    layout_.strides = ops::joined(layout_.strides, reduced_strides);
  }

  /// How many elements go into each result.
  int64_t count() const { return reduced_.elements(); }

  /// `op` of the elements as `dtype`.
  Array run(ReduceOp op, DType dtype) const {
    if (count() == 0) {
      // Only `all` takes the minimum of nothing.
      const bool is_one = op == ReduceOp::prod || op == ReduceOp::min;
      return ops::constant(operation_, is_one, result_, dtype, x_.device());
    }
    const Array values = ops::convert(operation_, x_, dtype);
    if (count() > 1) return node(op, values, dtype);
    return ops::unshared(operation_, ops::reshaped(operation_, values, result_));
  }

  Array extreme(ReduceOp op) const {
    require_elements();
    return run(op, x_.dtype());
  }

  Array position(ReduceOp op) const {
    require_elements();
    if (count() == 1) return ops::constant(operation_, 0, result_, i64, x_.device());
    return ops::convert(operation_, node(op, x_, i32), i64);
  }

  /// The sum over `divisor`, in the working type, so that 16-bit floats cannot overflow.
  Array average(double divisor) const {
    return run(ReduceOp::sum, ops::working_type(x_.dtype())) / divisor;
  }

 private:
  void require_elements() const {
    if (count() > 0) return;
    fail<ValueError>("{}: a reduced axis of shape {} is empty, so there is no result.", operation_,
                     x_.shape());
  }

  Array node(ReduceOp op, const Array& values, DType dtype) const {
    const Array moved = ops::view(operation_, values, ops::joined(kept_, reduced_), layout_);
    const graph::Reduce reduce{op, static_cast<int>(reduced_.size())};
    return ops::reshaped(operation_, ops::make(operation_, reduce, kept_, dtype, {moved}), result_);
  }

  std::string_view operation_;
  Array x_;
  Shape kept_;
  Shape reduced_;
  Shape result_;
  graph::Layout layout_;  ///< Over the kept axes, then the reduced ones.
};

DType sum_type(const Array& x) { return is_floating(x.dtype()) ? x.dtype() : i64; }

Axes one_or_all(std::optional<int> axis) { return axis ? Axes(*axis) : Axes(); }

/// In the working type.
Array variance(std::string_view operation, const Array& x, const Axes& axes, bool keepdims,
               double correction) {
  const Array wide = ops::convert(operation, x, ops::working_type(x.dtype()));
  const Reduction values(operation, wide, axes, true);
  const auto count = static_cast<double>(values.count());
  const Reduction deviations(operation, square(wide - values.average(count)), axes, keepdims);
  return deviations.average(std::max(count - correction, 0.0));
}

Array scan(std::string_view operation, ReduceOp op, const Array& x, int axis) {
  if (x.shape(axis) == 1) return ops::unshared(operation, x);
  if (x.dtype() == boolean) return astype(scan(operation, op, astype(x, i32), axis), boolean);
  const Array rows = swapaxes(x, axis, -1);
  return swapaxes(ops::make(operation, graph::Scan{op}, rows.shape(), rows.dtype(), {rows}), axis,
                  -1);
}

Array accumulate(std::string_view operation, ReduceOp op, const Array& x, std::optional<int> axis,
                 std::optional<DType> dtype, bool include_initial) {
  if (!axis && x.ndim() > 1) {
    fail<ValueError>("{}: shape {} has several axes. Say which one with axis.", operation,
                     x.shape());
  }
  Array values = ops::convert(operation, x, dtype.value_or(sum_type(x)));
  if (!axis) values = ops::reshaped(operation, values, {x.size()});
  const int along = axis.value_or(0);
  const size_t place = ops::check_axis(operation, along, values.shape());
  Array totals = scan(operation, op, values, along);
  if (!include_initial) return totals;
  const Array initial =
      ops::constant(operation, op == ReduceOp::prod, ops::resized(totals.shape(), place, 1),
                    totals.dtype(), x.device());
  return concat({initial, totals}, along);
}

}  // namespace

Array sum(const Array& x, const Axes& axes, bool keepdims) {
  return sum(x, axes, keepdims, std::nullopt);
}

Array sum(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return Reduction("sum", x, axes, keepdims)
      .run(dtype == boolean ? ReduceOp::max : ReduceOp::sum, dtype.value_or(sum_type(x)));
}

Array prod(const Array& x, const Axes& axes, bool keepdims) {
  return prod(x, axes, keepdims, std::nullopt);
}

Array prod(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  return Reduction("prod", x, axes, keepdims)
      .run(dtype == boolean ? ReduceOp::min : ReduceOp::prod, dtype.value_or(sum_type(x)));
}

Array max(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("max", x, axes, keepdims).extreme(ReduceOp::max);
}

Array min(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("min", x, axes, keepdims).extreme(ReduceOp::min);
}

Array all(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("all", x, axes, keepdims).run(ReduceOp::min, boolean);
}

Array any(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("any", x, axes, keepdims).run(ReduceOp::max, boolean);
}

Array count_nonzero(const Array& x, const Axes& axes, bool keepdims) {
  // No reduction has more elements than i32 counts, and GPUs add it faster than i64.
  const Reduction flags("count_nonzero", astype(x, boolean), axes, keepdims);
  return astype(flags.run(ReduceOp::sum, i32), i64);
}

Array argmax(const Array& x, std::optional<int> axis, bool keepdims) {
  return Reduction("argmax", x, one_or_all(axis), keepdims).position(ReduceOp::argmax);
}

Array argmin(const Array& x, std::optional<int> axis, bool keepdims) {
  return Reduction("argmin", x, one_or_all(axis), keepdims).position(ReduceOp::argmin);
}

Array mean(const Array& x, const Axes& axes, bool keepdims) {
  const Reduction values("mean", x, axes, keepdims);
  return astype(values.average(static_cast<double>(values.count())), ops::float_type(x.dtype()));
}

Array var(const Array& x, const Axes& axes, bool keepdims, double correction) {
  return astype(variance("var", x, axes, keepdims, correction), ops::float_type(x.dtype()));
}

Array std(const Array& x, const Axes& axes, bool keepdims, double correction) {
  return astype(ops::norm_root(variance("std", x, axes, keepdims, correction), 2),
                ops::float_type(x.dtype()));
}

Array cumulative_sum(const Array& x, std::optional<int> axis, std::optional<DType> dtype,
                     bool include_initial) {
  return accumulate("cumulative_sum", ReduceOp::sum, x, axis, dtype, include_initial);
}

Array cumulative_prod(const Array& x, std::optional<int> axis, std::optional<DType> dtype,
                      bool include_initial) {
  return accumulate("cumulative_prod", ReduceOp::prod, x, axis, dtype, include_initial);
}

}  // namespace weft
