#include <optional>

#include "io/image_formats.h"

namespace weft::io {
namespace {

/// Looks the tag up in the first directory of a TIFF structure.
std::optional<uint64_t> exif_orientation(std::string_view tiff) {
  constexpr uint64_t orientation_tag = 0x112, short_type = 3, entry_size = 12;
  const bool big_endian = tiff.starts_with("MM");
  const auto number = [&](uint64_t offset, size_t size) {
    uint64_t value = 0;
    if (offset + size > tiff.size()) return value;
    for (size_t i = 0; i < size; ++i) {
      value = value << 8 | static_cast<uint8_t>(tiff[offset + (big_endian ? i : size - 1 - i)]);
    }
    return value;
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t index = 0; index < number(directory, 2); ++index) {
    const uint64_t entry = directory + 2 + index * entry_size;
    if (number(entry, 2) == orientation_tag) {
      return number(entry + 8, number(entry + 2, 2) == short_type ? 2 : 4);
    }
  }
  return std::nullopt;
}

/// XMP writes it as an attribute or as an element.
std::optional<uint64_t> xmp_orientation(std::string_view xml) {
  for (const std::string_view opening : {"tiff:Orientation=\"", "tiff:Orientation>"}) {
    const size_t found = xml.find(opening);
    if (found != std::string_view::npos && found + opening.size() < xml.size()) {
      return xml[found + opening.size()] - '0';
    }
  }
  return std::nullopt;
}

}  // namespace

int read_orientation(const StoredImage& image) {
  std::optional<uint64_t> value = exif_orientation(image.exif);
  if (!value) value = xmp_orientation(image.xmp);
  return value && *value >= 1 && *value <= 8 ? static_cast<int>(*value) : 1;
}

}  // namespace weft::io
