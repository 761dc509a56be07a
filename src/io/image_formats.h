#pragma once

// The decoders behind `Image`. `source` names the file in their errors.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::io {

/// Where Pillow stops too. A file of a few bytes can claim any size.
inline constexpr int64_t max_image_pixels = 178'956'970;

/// RGB pixels as the file stores them, and the metadata that may ask for them to be turned.
struct StoredImage {
  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint8_t> pixels;
  std::string exif;  ///< From its TIFF header on.
  std::string xmp;
};

StoredImage decode_jpeg(std::span<const std::byte> contents, std::string_view source);
StoredImage decode_png(std::span<const std::byte> contents, std::string_view source);

/// Refuses an image past `max_image_pixels`.
void check_image_size(int64_t height, int64_t width, std::string_view source);

/// EXIF's orientation: 1, for upright, to 8. Damaged metadata counts as none.
int read_orientation(const StoredImage& image);

}  // namespace weft::io
