#pragma once

// Resizing with antialiasing, to the same bytes as Pillow. Models were trained and scored on those.

#include <cstdint>

#include "weft/image.h"

namespace weft::io {

/// With Pillow's numbers, which preprocessor_config.json uses.
enum class Filter : uint8_t { nearest, lanczos, bilinear, bicubic, box, hamming };

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;

  friend bool operator==(const ImageSize&, const ImageSize&) = default;
};

/// The middle `crop` of the image at size `resized`, black where it reaches outside. Only that part
/// is computed, so a long thin image costs no more than any other.
Image resize_and_crop(const Image& image, ImageSize resized, ImageSize crop, Filter filter);

}  // namespace weft::io
