#pragma once

// The decoders behind `Image`. `source` names the file in their errors.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::io {

/// Where Pillow stops too. A file of a few bytes can claim any size.
inline constexpr int64_t max_image_pixels = 178'956'970;
/// Where libpng stops. Decoding and resizing need memory for each row and column too.
inline constexpr int64_t max_image_side = 1'000'000;

inline constexpr std::string_view exif_signature("Exif\0\0", 6);

/// RGB pixels as the file stores them, and the metadata that may ask for them to be turned.
struct StoredImage {
  /// Memory is touched only as rows are decoded, so a file that lacks them takes little.
  uint8_t* row(size_t index, size_t row_size) {
    pixels.reserve(static_cast<size_t>(height) * row_size);
    pixels.resize(std::max(pixels.size(), (index + 1) * row_size));
    return &pixels[index * row_size];
  }

  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint8_t> pixels;
  std::string exif;  ///< From its TIFF header on.
  std::string xmp;
};

StoredImage decode_jpeg(std::span<const std::byte> contents, std::string_view source);
StoredImage decode_png(std::span<const std::byte> contents, std::string_view source);

/// Refuses an image past `max_image_pixels` or `max_image_side`.
void check_image_size(int64_t height, int64_t width, std::string_view source);

/// EXIF's orientation: 1, for upright, to 8. Damaged metadata counts as none.
int read_orientation(const StoredImage& image);

}  // namespace weft::io
