#pragma once

// The gradients of sliding pools. Each entry of the input looks at the few windows that hold it, so
// there are no atomics, and nothing of the size of the windows is stored.

#include "nn/spatial.h"

namespace weft::nn {

struct PoolGeometry {
  std::string_view operation;
  Shape lengths;  ///< Of the input's spatial axes.
  Window window;
  Shape before;  ///< The padding.
};

/// From the gradient of the windows' sums.
Array sum_pool_gradient(const PoolGeometry& pool, const Array& gradient);
/// `winners` are flat positions in the spatial axes.
Array max_pool_gradient(const PoolGeometry& pool, const Array& gradient, const Array& winners);

}  // namespace weft::nn
