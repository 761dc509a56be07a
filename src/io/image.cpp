#include "weft/image.h"

#include <algorithm>

#include "core/format.h"
#include "io/image_formats.h"

namespace weft {
namespace {

std::vector<uint8_t> to_rgb(const std::vector<uint8_t>& pixels, size_t channels) {
  const bool grey = channels < 3;
  std::vector<uint8_t> rgb(pixels.size() / channels * 3);
  for (size_t i = 0; i < rgb.size(); ++i) rgb[i] = pixels[i / 3 * channels + (grey ? 0 : i % 3)];
  return rgb;
}

}  // namespace

void io::check_image_size(int64_t height, int64_t width, std::string_view source) {
  if (std::max(height, width) > max_image_side || height * width > max_image_pixels) {
    fail<IoError>(
        "{} is too large: {} x {} pixels, where the limit is {}, and {} a side. Scale it down.",
        source, width, height, max_image_pixels, max_image_side);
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

}  // namespace weft
