#pragma once

// Pooling, as in torch.nn.functional. An input is (batch, channels, spatial axes...), and may leave
// the batch out.

#include <cstdint>
#include <optional>

#include "weft/array.h"
#include "weft/nn/sizes.h"

namespace weft::nn {

struct MaxPoolOptions {
  /// The kernel's size by default.
  std::optional<Sizes> stride = {};
  Sizes padding = 0;
  Sizes dilation = 1;
  /// Keeps a last window that hangs over the end.
  bool ceil_mode = false;
};

struct Maxima {
  Array values;
  Array indices;  ///< Where each was found, as an i64 position in the flattened spatial axes.
};

Array max_pool1d(const Array& x, const Sizes& kernel_size, const MaxPoolOptions& options = {});
Array max_pool2d(const Array& x, const Sizes& kernel_size, const MaxPoolOptions& options = {});
Maxima max_pool1d_with_indices(const Array& x, const Sizes& kernel_size,
                               const MaxPoolOptions& options = {});
Maxima max_pool2d_with_indices(const Array& x, const Sizes& kernel_size,
                               const MaxPoolOptions& options = {});

struct AvgPoolOptions {
  /// The kernel's size by default.
  std::optional<Sizes> stride = {};
  Sizes padding = 0;
  /// Keeps a last window that hangs over the end.
  bool ceil_mode = false;
  bool count_include_pad = true;
  std::optional<int64_t> divisor_override = {};
};

Array avg_pool1d(const Array& x, const Sizes& kernel_size, const AvgPoolOptions& options = {});
Array avg_pool2d(const Array& x, const Sizes& kernel_size, const AvgPoolOptions& options = {});

/// In an adaptive pool's `output_size`, keeps an axis as it is, as None does in Python.
inline constexpr int64_t same_size = INT64_MIN;

Array adaptive_avg_pool1d(const Array& x, const Sizes& output_size);
Array adaptive_avg_pool2d(const Array& x, const Sizes& output_size);
Array adaptive_max_pool1d(const Array& x, const Sizes& output_size);
Array adaptive_max_pool2d(const Array& x, const Sizes& output_size);
Maxima adaptive_max_pool1d_with_indices(const Array& x, const Sizes& output_size);
Maxima adaptive_max_pool2d_with_indices(const Array& x, const Sizes& output_size);

/// (batch, channels, spatial axes...) to (batch, channels). These two need the batch.
Array global_avg_pool(const Array& x, bool keepdims = false);
Array global_max_pool(const Array& x, bool keepdims = false);

}  // namespace weft::nn
