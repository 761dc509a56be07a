#include "nn/pool_gradient.h"

#include "core/rounding.h"
#include "nn/axes.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "ops/padding.h"

namespace weft::nn {
namespace {

/// Lays arrays out over (leading axes..., steps, phases, steps, phases..., nearby windows...),
/// where entry `step * stride + phase` of the padded input is in some of the nearby windows.
class Coverage {
 public:
  explicit Coverage(const PoolGeometry& pool) : pool_(pool), axes_(pool.lengths.size()) {
    for (size_t axis = 0; axis < axes_; ++axis) {
      steps_.push_back(divide_up(pool.before[axis] + pool.lengths[axis], stride(axis)));
      nearby_.push_back(divide_up(pool.window.span(axis), stride(axis)));
    }
  }

  /// Of an array with a value for each window. Windows that do not exist give 0.
  Array of_windows(const Array& values) const {
    const size_t leading = values.shape().size() - axes_;
    Shape before = Shape::filled(leading, 0);
    Shape after = before;
    Shape shape = ops::leading(values.shape(), axes_);
    for (size_t axis = 0; axis < axes_; ++axis) {
      before.push_back(nearby_[axis] - 1);
      after.push_back(steps_[axis] - values.shape()[leading + axis]);
      shape = ops::joined(shape, {steps_[axis], 1});
    }
    const Shape ones = Shape::filled(axes_, 1);
    const Array padded = ops::padded(pool_.operation, values, before, after);
    return reshape(windows(pool_.operation, padded, {nearby_, ones, ones}),
                   ops::joined(shape, nearby_));
  }

  /// Each entry's flat position in the unpadded input. That of padding means nothing.
  Array positions(const Device& device) const {
    Array flat = zeros({}, i32, device);
    for (size_t axis = 0; axis < axes_; ++axis) {
      const Array place =
          counting(2 * axis, steps_[axis], device) * stride(axis) + phase(axis, device);
      flat = flat * pool_.lengths[axis] + (place - pool_.before[axis]);
    }
    return flat;
  }

  /// Whether the entry is in the window, which has no dilation.
  Array is_inside(const Device& device) const {
    Array inside = ones({}, boolean, device);
    for (size_t axis = 0; axis < axes_; ++axis) {
      const Array behind = nearby_[axis] - 1 - counting(2 * axes_ + axis, nearby_[axis], device);
      inside = inside & (behind * stride(axis) + phase(axis, device) < pool_.window.size[axis]);
    }
    return inside;
  }

  /// The sum, for each entry of the input, of the `gradient` of the nearby windows that `count`.
  Array collect(const Array& gradient, const Array& counts) const {
    const Array sums = sum(where(counts, widen(of_windows(gradient)), 0), last_axes(axes_));
    return join_phases(pool_.operation, sums, pool_.before, pool_.lengths);
  }

 private:
  int64_t stride(size_t axis) const { return pool_.window.stride[axis]; }

  Array counting(size_t axis, int64_t size, const Device& device) const {
    return ops::iota(pool_.operation, line_shape(3 * axes_, axis, size), device);
  }
  Array phase(size_t axis, const Device& device) const {
    return counting(2 * axis + 1, stride(axis), device);
  }

  const PoolGeometry& pool_;
  size_t axes_;
  Shape steps_;
  Shape nearby_;
};

}  // namespace

Array sum_pool_gradient(const PoolGeometry& pool, const Array& gradient) {
  const Coverage coverage(pool);
  return coverage.collect(gradient, coverage.is_inside(gradient.device()));
}

Array max_pool_gradient(const PoolGeometry& pool, const Array& gradient, const Array& winners) {
  const Coverage coverage(pool);
  return coverage.collect(
      gradient, coverage.of_windows(astype(winners, i32)) == coverage.positions(gradient.device()));
}

}  // namespace weft::nn
