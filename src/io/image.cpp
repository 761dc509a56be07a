#include "weft/image.h"

#include <algorithm>

#include "core/format.h"
#include "io/files.h"
#include "io/image_formats.h"

namespace weft {
namespace {

std::vector<uint8_t> to_rgb(const std::vector<uint8_t>& pixels, size_t channels) {
  const bool grey = channels < 3;
  std::vector<uint8_t> rgb(pixels.size() / channels * 3);
  for (size_t i = 0; i < rgb.size(); ++i) rgb[i] = pixels[i / 3 * channels + (grey ? 0 : i % 3)];
  return rgb;
}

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

void io::check_image_size(int64_t height, int64_t width, std::string_view source) {
  if (height > max_image_pixels / std::max<int64_t>(width, 1)) {
    fail<IoError>("{} is too large: {} x {} pixels, where the limit is {}. Scale it down.", source,
                  width, height, max_image_pixels);
  }
}

Image::Image(std::vector<uint8_t> pixels, int64_t height, int64_t width, int64_t channels)
    : height_(height), width_(width) {
  const Shape shape{height, width, channels};
  if (height < 1 || width < 1 || channels < 1 || channels > 4) {
    fail<ValueError>(
        "Image: the pixels have shape {}. They must be (height, width, channels), with at least "
        "one pixel and 1 to 4 channels.",
        shape);
  }
  const auto count = std::ssize(pixels);
  if (height > count / width || count != shape.elements()) {
    fail<ValueError>("Image: {} values do not fit shape {}.", count, shape);
  }
  pixels_ = std::make_shared<const std::vector<uint8_t>>(
      channels == 3 ? std::move(pixels) : to_rgb(pixels, static_cast<size_t>(channels)));
}

Image Image::from_file(const std::filesystem::path& path) {
  if (io::is_folder(path)) fail<IoError>("{} is a folder. Name the images in it.", path.string());
  return decode_named(io::map_contents(path).bytes(), path.string());
}

Image Image::decode(std::span<const std::byte> contents) {
  return decode_named(contents, "The data");
}

}  // namespace weft
