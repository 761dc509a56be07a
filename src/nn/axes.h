#pragma once

#include <numeric>
#include <vector>

#include "ops/arguments.h"

namespace weft::nn {

/// The last `count` axes of any array.
inline std::vector<int> last_axes(size_t count) {
  std::vector<int> axes(count);
  std::iota(axes.begin(), axes.end(), -static_cast<int>(count));
  return axes;
}

/// A shape of `rank` axes in which `size` values lie along `axis`, and broadcast along the others.
inline Shape line_shape(size_t rank, size_t axis, int64_t size) {
  return ops::resized(Shape::filled(rank, 1), axis, size);
}

}  // namespace weft::nn
