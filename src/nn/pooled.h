#pragma once

// Where the windows of a pool lie, and what a pool makes of them.

#include <functional>
#include <optional>
#include <string_view>

#include "nn/spatial.h"
#include "weft/nn/pooling.h"
#include "weft/ops/operand.h"

namespace weft::nn {

/// Gives the windows of (leading axes..., spatial axes...), as (leading axes..., positions...,
/// offsets in the window...). `fill`, or else 0, stands for the padding, and fills up short
/// windows.
using CutWindows = std::function<Array(const Array& x, const std::optional<Scalar>& fill)>;

/// Raises unless `x` is (batch, channels, `axes` axes that are not empty), or that without the
/// batch. Returns the sizes of those axes.
Shape pooled_lengths(std::string_view operation, const Array& x, size_t axes);

/// Raises if `x` would be too large with these spatial `lengths`, before tables are made for them.
void check_result_size(std::string_view operation, const Array& x, const Shape& lengths);

/// The sum of each window, in the type that `x` is computed in.
Array window_sums(const Array& x, size_t axes, const CutWindows& cut);
Array window_maxima(const Array& x, size_t axes, const CutWindows& cut);
/// As in PyTorch, an index is that of the first largest value, or of the last NaN.
Maxima window_maxima_with_indices(std::string_view operation, const Array& x, size_t axes,
                                  const CutWindows& cut);

/// The adaptive average over the last `axes` axes.
Array adaptive_average(std::string_view operation, const Array& x, size_t axes,
                       const Sizes& output_size);

}  // namespace weft::nn
