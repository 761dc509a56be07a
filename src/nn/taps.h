#pragma once

// Which entries of an axis each resized entry is made of. The arithmetic is PyTorch's, in its
// precision, since one rounding can choose another pixel.

#include <cstdint>
#include <optional>
#include <vector>

namespace weft::nn {

enum class Filter : uint8_t { nearest, nearest_exact, linear, cubic };

/// How one axis is resized.
struct Resizing {
  int64_t from = 0;
  int64_t to = 0;
  /// The factor that the caller gave, if `to` was rounded down from it.
  std::optional<double> factor = {};
  Filter filter = Filter::nearest;
  bool align_corners = false;
  bool antialias = false;
  /// Whether the result is an image whose height and width add up to 128 or less. PyTorch finds the
  /// nearest pixels of those in another way, which rounds otherwise.
  bool is_small_image = false;
};

/// Two tables of shape (to, count). The nearest filters have no weights.
template <class Real>
struct Taps {
  int64_t count = 1;
  std::vector<int32_t> sources;
  std::vector<Real> weights;
};

/// `Real` is float or double.
template <class Real>
Taps<Real> find_taps(const Resizing& axis);

}  // namespace weft::nn
