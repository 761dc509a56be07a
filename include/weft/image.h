#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

namespace weft {

/// An 8-bit RGB picture on the host. It never changes, and copies share its pixels.
class Image {
 public:
  /// `pixels` is row-major (height, width, channels), where 1 to 4 channels are grey, grey and
  /// alpha, RGB, and RGBA. Alpha is dropped.
  Image(std::vector<uint8_t> pixels, int64_t height, int64_t width, int64_t channels = 3);

  /// Reads a JPEG or PNG file, whatever its name, as transformers' `load_image` does: turned
  /// upright by its EXIF orientation, and converted to RGB. Faults are thrown as `IoError`.
  static Image from_file(const std::filesystem::path& path);
  /// As `from_file`, for a file's contents.
  static Image decode(std::span<const std::byte> contents);

  int64_t height() const { return height_; }
  int64_t width() const { return width_; }
  /// Row-major (height, width, 3).
  std::span<const uint8_t> pixels() const { return *pixels_; }

 private:
  std::shared_ptr<const std::vector<uint8_t>> pixels_;
  int64_t height_;
  int64_t width_;
};

}  // namespace weft
