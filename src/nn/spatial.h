#pragma once

// What convolution and pooling share: a window that slides over the last axes.

#include <algorithm>
#include <string_view>

#include "weft/array.h"
#include "weft/nn/sizes.h"

namespace weft::nn {

/// One size for each of `axes` axes. Raises, naming `argument`, if `sizes` has another count or one
/// of them is below `least`.
Shape per_axis(std::string_view operation, std::string_view argument, const Sizes& sizes,
               size_t axes, int64_t least);

/// Each has a size for each spatial axis.
struct Window {
  Shape size;
  Shape stride;
  Shape dilation;

  /// The entries of `axis` from the window's first to its last.
  int64_t span(size_t axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  /// The entries to add, on both sides together, for a result of ceil(`length` / stride).
  int64_t same_padding(size_t axis, int64_t length) const {
    const int64_t last_start = (length - 1) / stride[axis] * stride[axis];
    return std::max<int64_t>(last_start + span(axis) - length, 0);
  }
};

/// The view (leading axes..., positions..., offsets in the window...) of `x`, which is
/// (leading axes..., spatial axes...) and already padded. Raises if the window does not fit.
Array windows(std::string_view operation, const Array& x, const Window& window);

/// For gradients: (leading axes..., steps, phases, steps, phases...) as (leading axes...,
/// `lengths`...), where a step is one stride long. It leaves out the first `skipped` entries of
/// each axis, and gives zeros to those that are missing.
Array join_phases(std::string_view operation, const Array& x, const Shape& skipped,
                  const Shape& lengths);

}  // namespace weft::nn
