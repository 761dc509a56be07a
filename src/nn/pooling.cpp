// Pools whose window slides by a fixed stride, and global pools.

#include "weft/nn/pooling.h"

#include "core/format.h"
#include "core/rounding.h"
#include "nn/axes.h"
#include "nn/pool_gradient.h"
#include "nn/pooled.h"
#include "nn/precision.h"
#include "nn/spatial.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "ops/padding.h"

namespace weft::nn {
namespace {

/// As in PyTorch, an empty list of strides is the default too.
Sizes stride_of(const MaxPoolOptions& options, const Sizes& kernel_size) {
  return options.stride && !options.stride->list().empty() ? *options.stride : kernel_size;
}

/// The windows of one call, checked against its input. It is a `CutWindows`.
class SlidingWindows {
 public:
  SlidingWindows(std::string_view operation, const Array& x, size_t axes, const Sizes& kernel_size,
                 const MaxPoolOptions& options)
      : operation_(operation),
        lengths_(pooled_lengths(operation, x, axes)),
        window_{per_axis(operation, "kernel_size", kernel_size, axes, 1),
                per_axis(operation, "stride", stride_of(options, kernel_size), axes, 1),
                per_axis(operation, "dilation", options.dilation, axes, 1)},
        before_(per_axis(operation, "padding", options.padding, axes, 0)),
        after_(before_) {
    for (size_t axis = 0; axis < axes; ++axis) {
      if (before_[axis] > window_.size[axis] / 2) {
        fail<ValueError>("{}: padding {} must be at most half of kernel_size {}.", operation,
                         before_, window_.size);
      }
      if (options.ceil_mode) after_[axis] += overhang(axis);
    }
  }

  Array operator()(const Array& x, const std::optional<Scalar>& fill) const {
    const Shape none = Shape::filled(x.shape().size() - lengths_.size(), 0);
    const Array padded =
        ops::padded(operation_, x, ops::joined(none, before_), ops::joined(none, after_), fill);
    return windows(operation_, padded, window_);
  }

  PoolGeometry geometry() const { return {operation_, lengths_, window_, before_}; }

  /// How many entries each window has. The overhang of ceil_mode never counts.
  Operand counts(bool include_padding, const Device& device) const {
    const Shape margins = include_padding ? before_ : Shape::filled(lengths_.size(), 0);
    if (after_ == margins) return window_.size.elements();
    Operand product = 1;
    for (size_t axis = 0; axis < lengths_.size(); ++axis) {
      const int64_t positions = room(axis, after_[axis]) / window_.stride[axis] + 1;
      const Array place =
          ops::iota(operation_, line_shape(lengths_.size(), axis, positions), device);
      const Array start = place * window_.stride[axis] - before_[axis];
      const Array stop = minimum(start + window_.size[axis], lengths_[axis] + margins[axis]);
      product = product * (stop - maximum(start, -margins[axis]));
    }
    return product;
  }

 private:
  /// How far a window can slide along `axis`, with `after` entries of padding at the end.
  int64_t room(size_t axis, int64_t after) const {
    return before_[axis] + lengths_[axis] + after - window_.span(axis);
  }

  /// How far ceil_mode's last window reaches past the padding. It must start before the input ends.
  int64_t overhang(size_t axis) const {
    const int64_t stride = window_.stride[axis];
    const int64_t slide = room(axis, before_[axis]);
    if (slide <= -stride) return 0;
    const int64_t last_start = round_up(slide, stride);
    return last_start < before_[axis] + lengths_[axis] ? last_start - slide : 0;
  }

  std::string_view operation_;
  Shape lengths_;
  Window window_;
  Shape before_;
  Shape after_;
};

/// As in PyTorch, the first of the largest takes all of a window's gradient.
Array with_winners_gradient(const SlidingWindows& cut, const Array& x, const Array& maxima) {
  const auto rule = [cut](const ops::Backward& pass) {
    const PoolGeometry pool = cut.geometry();
    const Maxima found =
        window_maxima_with_indices(pool.operation, pass.inputs[0], pool.lengths.size(), cut);
    return std::vector{max_pool_gradient(pool, pass.gradient(), found.indices)};
  };
  return ops::with_gradient(cut.geometry().operation, {x}, maxima, rule);
}

Array max_pool(std::string_view operation, size_t axes, const Array& x, const Sizes& kernel_size,
               const MaxPoolOptions& options) {
  const SlidingWindows cut(operation, x, axes, kernel_size, options);
  return with_winners_gradient(cut, x, window_maxima(x, axes, cut));
}

Maxima max_pool_with_indices(std::string_view operation, size_t axes, const Array& x,
                             const Sizes& kernel_size, const MaxPoolOptions& options) {
  const SlidingWindows cut(operation, x, axes, kernel_size, options);
  const Maxima found = window_maxima_with_indices(operation, x, axes, cut);
  return {with_winners_gradient(cut, x, found.values), found.indices};
}

Array avg_pool(std::string_view operation, size_t axes, const Array& x, const Sizes& kernel_size,
               const AvgPoolOptions& options) {
  if (options.divisor_override == 0) {
    fail<ValueError>("{}: divisor_override is 0, but the sums are divided by it.", operation);
  }
  const SlidingWindows cut(
      operation, x, axes, kernel_size,
      {.stride = options.stride, .padding = options.padding, .ceil_mode = options.ceil_mode});
  const auto rule = [pool = cut.geometry()](const ops::Backward& pass) {
    return std::vector{sum_pool_gradient(pool, pass.gradient())};
  };
  const Array sums = ops::with_gradient(operation, {x}, window_sums(x, axes, cut), rule);
  if (options.divisor_override) return narrow_like(x, sums / *options.divisor_override);
  return narrow_like(x, sums / cut.counts(options.count_include_pad, x.device()));
}

Axes spatial_axes(std::string_view operation, const Array& x) {
  if (x.ndim() < 3) {
    fail<ValueError>("{}: the input has shape {}. It must be (batch, channels, spatial axes...).",
                     operation, x.shape());
  }
  return last_axes(pooled_lengths(operation, x, x.shape().size() - 2).size());
}

}  // namespace

Array max_pool1d(const Array& x, const Sizes& kernel_size, const MaxPoolOptions& options) {
  return max_pool("max_pool1d", 1, x, kernel_size, options);
}
Array max_pool2d(const Array& x, const Sizes& kernel_size, const MaxPoolOptions& options) {
  return max_pool("max_pool2d", 2, x, kernel_size, options);
}
Maxima max_pool1d_with_indices(const Array& x, const Sizes& kernel_size,
                               const MaxPoolOptions& options) {
  return max_pool_with_indices("max_pool1d", 1, x, kernel_size, options);
}
Maxima max_pool2d_with_indices(const Array& x, const Sizes& kernel_size,
                               const MaxPoolOptions& options) {
  return max_pool_with_indices("max_pool2d", 2, x, kernel_size, options);
}

Array avg_pool1d(const Array& x, const Sizes& kernel_size, const AvgPoolOptions& options) {
  return avg_pool("avg_pool1d", 1, x, kernel_size, options);
}
Array avg_pool2d(const Array& x, const Sizes& kernel_size, const AvgPoolOptions& options) {
  return avg_pool("avg_pool2d", 2, x, kernel_size, options);
}

Array global_avg_pool(const Array& x, bool keepdims) {
  return mean(x, spatial_axes("global_avg_pool", x), keepdims);
}
Array global_max_pool(const Array& x, bool keepdims) {
  return max(x, spatial_axes("global_max_pool", x), keepdims);
}

}  // namespace weft::nn
