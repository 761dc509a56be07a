#pragma once

// A convolution is a product with a view of its input's windows. The view and the padding fuse into
// the matmul's loads, so the windows are never stored. The same goes for its gradients.

#include <string_view>
#include <vector>

#include "nn/spatial.h"
#include "ops/gradient.h"

namespace weft::nn {

/// A convolution of a batch, with its arguments checked.
struct Convolution {
  std::string_view operation;
  Array x;       ///< (batch, channels, spatial...)
  Array weight;  ///< (out channels, channels / groups, kernel...)
  int64_t groups = 1;
  Window window;
  Shape before;  ///< The padding of each spatial axis.
  Shape after;
};

Array convolve(const Convolution& conv);
/// For the inputs (x, weight).
ops::GradientRule convolution_rule(Convolution conv);

/// The view (batch, channels, places..., taps...) of the padded input.
Array patches_of(const Convolution& conv);
/// The same as (groups, batch × places, channels of a group × taps).
Array patch_rows(const Convolution& conv, const Array& patches);
/// Each channel is summed on its own, which is too little work for a matmul.
bool is_depthwise(const Convolution& conv, const Array& patches);

/// `x` with `stride - 1` zeros after each entry of its spatial axes.
Array spread_out(std::string_view operation, const Array& x, const Shape& stride);
/// Flipped, with the channels in and out of each group swapped.
Array mirrored_weight(const Convolution& conv);

Shape spatial_sizes(const Array& x);
/// `front`, and then `count` axes from `first` on.
std::vector<int> axis_order(std::vector<int> front, int first, size_t count);

}  // namespace weft::nn
