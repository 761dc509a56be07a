// Images from JPEG and PNG files.

#include <algorithm>

#include "core/format.h"
#include "io/files.h"
#include "io/image_formats.h"
#include "weft/image.h"

namespace weft {
namespace {

Image upright(io::StoredImage stored) {
  const int orientation = io::read_orientation(stored);
  if (orientation == 1) return {std::move(stored.pixels), stored.height, stored.width};

  const auto is_one_of = [orientation](std::initializer_list<int> values) {
    return std::ranges::count(values, orientation) > 0;
  };
  const bool transposed = orientation >= 5;
  const bool rows_reversed = is_one_of({3, 4, 6, 7});
  const bool columns_reversed = is_one_of({2, 3, 7, 8});
  const int64_t height = transposed ? stored.width : stored.height;
  const int64_t width = transposed ? stored.height : stored.width;
  std::vector<uint8_t> pixels(stored.pixels.size());
  for (int64_t row = 0; row < stored.height; ++row) {
    for (int64_t column = 0; column < stored.width; ++column) {
      const int64_t y = rows_reversed ? stored.height - 1 - row : row;
      const int64_t x = columns_reversed ? stored.width - 1 - column : column;
      std::copy_n(stored.pixels.begin() + 3 * (row * stored.width + column), 3,
                  pixels.begin() + 3 * (transposed ? x * width + y : y * width + x));
    }
  }
  return {std::move(pixels), height, width};
}

Image decode_named(std::span<const std::byte> contents, std::string_view source) {
  const std::string_view start = io::as_text(contents);
  if (start.starts_with("\xff\xd8\xff")) return upright(io::decode_jpeg(contents, source));
  if (start.starts_with("\x89PNG")) return upright(io::decode_png(contents, source));
  fail<IoError>("{} is not a JPEG or PNG image. Convert it to one of the two.", source);
}

}  // namespace

Image Image::from_file(const std::filesystem::path& path) {
  if (io::is_folder(path)) fail<IoError>("{} is a folder. Name the images in it.", path.string());
  return decode_named(io::map_contents(path).bytes(), path.string());
}

Image Image::decode(std::span<const std::byte> contents) {
  return decode_named(contents, "The data");
}

}  // namespace weft
