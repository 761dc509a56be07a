#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"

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
    return count() == 1 ? ops::reshaped(operation_, values, result_) : node(op, values, dtype);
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

}  // namespace

Array sum(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("sum", x, axes, keepdims).run(ReduceOp::sum, sum_type(x));
}

Array prod(const Array& x, const Axes& axes, bool keepdims) {
  return Reduction("prod", x, axes, keepdims).run(ReduceOp::prod, sum_type(x));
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
  const Array wide = astype(x, ops::working_type(x.dtype()));
  const Reduction values("var", wide, axes, true);
  const auto count = static_cast<double>(values.count());
  const Reduction deviations("var", square(wide - values.average(count)), axes, keepdims);
  return astype(deviations.average(std::max(count - correction, 0.0)), ops::float_type(x.dtype()));
}

Array cumulative_sum(const Array& x, int axis) {
  const size_t summed = ops::check_axis("cumulative_sum", axis, x.shape());
  Array values = ops::convert("cumulative_sum", x, sum_type(x));
  if (x.shape()[summed] == 1) return values;
  const Array rows = swapaxes(values, axis, -1);
  return swapaxes(ops::make("cumulative_sum", graph::Scan{}, rows.shape(), rows.dtype(), {rows}),
                  axis, -1);
}

}  // namespace weft
