// Pools that are given the size of their result. Where it divides the input's, the windows are a
// view; elsewhere they differ in size and may overlap, and are gathered.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "nn/axes.h"
#include "nn/pooled.h"
#include "nn/precision.h"
#include "nn/spatial.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"
#include "weft/nn/pooling.h"

namespace weft::nn {
namespace {

Shape result_lengths(std::string_view operation, const Sizes& output_size, const Shape& lengths) {
  std::vector<int64_t> sizes = output_size.list();
  if (sizes.size() == 1) sizes.resize(lengths.size(), int64_t{sizes[0]});
  for (size_t axis = 0; axis < std::min(sizes.size(), lengths.size()); ++axis) {
    if (sizes[axis] == same_size) sizes[axis] = lengths[axis];
  }
  return per_axis(operation, "output_size", sizes, lengths.size(), 0);
}

/// The windows of one call, checked against its input. It is a `CutWindows`.
class AdaptiveWindows {
 public:
  AdaptiveWindows(std::string_view operation, const Array& x, size_t axes, const Sizes& output_size)
      : operation_(operation),
        lengths_(pooled_lengths(operation, x, axes)),
        positions_(result_lengths(operation, output_size, lengths_)) {
    check_result_size(operation, x, positions_);
    for (size_t axis = 0; axis < axes; ++axis) {
      const int64_t length = lengths_[axis];
      const int64_t positions = std::max<int64_t>(positions_[axis], 1);
      is_even_ &= length % positions == 0 && positions_[axis] > 0;
      // A window covers length / positions entries, and starts up to 1 - gcd / positions into one.
      widest_.push_back((length + 2 * positions - std::gcd(length, positions) - 1) / positions);
    }
  }

  Array operator()(const Array& x, const std::optional<Scalar>& fill) const {
    const size_t axes = lengths_.size();
    if (is_even_) return windows(operation_, x, {widest_, widest_, Shape::filled(axes, 1)});
    Array flat_place = zeros({}, i32, x.device());
    Array inside = ones({}, boolean, x.device());
    for (size_t axis = 0; axis < axes; ++axis) {
      const auto [start, stop] = bounds(axis, 2 * axes, x.device());
      const Array place =
          start +
          ops::iota(operation_, line_shape(2 * axes, axes + axis, widest_[axis]), x.device());
      flat_place = flat_place * lengths_[axis] + minimum(place, stop - 1);
      inside = inside & (place < stop);
    }
    const Shape front = ops::leading(x.shape(), axes);
    const Array flat = reshape(x, ops::joined(front, {lengths_.elements()}));
    return where(inside, ops::take(operation_, flat, flat_place, front.size(), false),
                 fill.value_or(0));
  }

  /// `pool(x, axes, cut)`, for a pool that may as well take the axes one at a time. Tall uneven
  /// windows do: they gather whole rows, and shrink the input enough to repay another pass.
  template <class Pool>
  Array pool_separably(Array x, const Pool& pool) const {
    constexpr int64_t tall = 8;
    if (is_even_ || widest_[0] < tall) return pool(x, lengths_.size(), *this);
    for (size_t axis = 0; axis < lengths_.size(); ++axis) {
      x = pool(x, 1, [&](const Array& y, const std::optional<Scalar>& fill) {
        return cut_axis(y, axis, fill.value_or(0));
      });
    }
    return x;
  }

  /// How many entries each window has.
  Operand counts(const Device& device) const {
    if (is_even_) return widest_.elements();
    Operand product = 1;
    for (size_t axis = 0; axis < lengths_.size(); ++axis) {
      const auto [start, stop] = bounds(axis, lengths_.size(), device);
      product = product * (stop - start);
    }
    return product;
  }

 private:
  /// The windows of one axis: their positions take its place, and their offsets come last.
  Array cut_axis(const Array& x, size_t axis, const Scalar& fill) const {
    const size_t axes = lengths_.size();
    const auto [start, stop] = bounds(axis, axes + 1, x.device());
    const Array place = start + ops::iota(operation_, {widest_[axis]}, x.device());
    const Array sources = reshape(minimum(place, stop - 1), {positions_[axis], widest_[axis]});
    const size_t cut = x.shape().size() - axes + axis;
    const Array entries = ops::take(operation_, x, sources, cut, false);
    return where(place < stop, moveaxis(entries, static_cast<int>(cut) + 1, -1), fill);
  }

  /// Where each window starts and stops on `axis`, laid along that axis of `rank`.
  std::pair<Array, Array> bounds(size_t axis, size_t rank, const Device& device) const {
    const int64_t length = lengths_[axis];
    const int64_t positions = positions_[axis];
    std::vector<int32_t> edges(2 * positions);
    for (int64_t window = 0; window < positions; ++window) {
      edges[window] = static_cast<int32_t>(window * length / positions);
      edges[positions + window] =
          static_cast<int32_t>(((window + 1) * length + positions - 1) / positions);
    }
    const std::vector<Array> halves =
        unstack(asarray(edges, ops::joined({2}, line_shape(rank, axis, positions)), device));
    return {halves[0], halves[1]};
  }

  std::string_view operation_;
  Shape lengths_;
  Shape positions_;
  Shape widest_;
  bool is_even_ = true;
};

/// As in PyTorch, the first of the largest takes all of a window's gradient.
Maxima adaptive_max_with_indices(std::string_view operation, const Array& x, size_t axes,
                                 const Sizes& output_size) {
  const Maxima found = window_maxima_with_indices(operation, x, axes,
                                                  AdaptiveWindows(operation, x, axes, output_size));
  const auto rule = [axes](const ops::Backward& pass) {
    const auto flat = [&](const Array& y) { return flatten(y, -static_cast<int>(axes)); };
    const Array& input = pass.inputs[0];
    const Array sums =
        add_along_axis(flat(zeros_like(input)), flat(pass.saved[0]), flat(pass.gradient()));
    return std::vector{reshape(sums, input.shape())};
  };
  return {ops::with_gradient(operation, {x}, found.values, rule, {found.indices}), found.indices};
}

Array adaptive_max(std::string_view operation, const Array& x, size_t axes,
                   const Sizes& output_size) {
  if (ops::needs_gradient({x}))
    return adaptive_max_with_indices(operation, x, axes, output_size).values;
  return AdaptiveWindows(operation, x, axes, output_size).pool_separably(x, window_maxima);
}

}  // namespace

Array adaptive_average(std::string_view operation, const Array& x, size_t axes,
                       const Sizes& output_size) {
  const AdaptiveWindows cut(operation, x, axes, output_size);
  return narrow_like(x, cut.pool_separably(x, window_sums) / cut.counts(x.device()));
}

Array adaptive_avg_pool1d(const Array& x, const Sizes& output_size) {
  return adaptive_average("adaptive_avg_pool1d", x, 1, output_size);
}
Array adaptive_avg_pool2d(const Array& x, const Sizes& output_size) {
  return adaptive_average("adaptive_avg_pool2d", x, 2, output_size);
}
Array adaptive_max_pool1d(const Array& x, const Sizes& output_size) {
  return adaptive_max("adaptive_max_pool1d", x, 1, output_size);
}
Array adaptive_max_pool2d(const Array& x, const Sizes& output_size) {
  return adaptive_max("adaptive_max_pool2d", x, 2, output_size);
}
Maxima adaptive_max_pool1d_with_indices(const Array& x, const Sizes& output_size) {
  return adaptive_max_with_indices("adaptive_max_pool1d", x, 1, output_size);
}
Maxima adaptive_max_pool2d_with_indices(const Array& x, const Sizes& output_size) {
  return adaptive_max_with_indices("adaptive_max_pool2d", x, 2, output_size);
}

}  // namespace weft::nn
