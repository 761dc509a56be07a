#include <png.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csetjmp>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "core/format.h"
#include "core/log.h"
#include "io/ascii.h"
#include "io/image_formats.h"

namespace weft::io {
namespace {

// Text may be compressed a thousandfold. What is past these limits is skipped.
constexpr png_uint_32 most_text_chunks = 128;
constexpr size_t largest_text_chunk = 2 << 20;

/// ImageMagick keeps EXIF as text: three lines of heading, and then hexadecimal digits.
std::string exif_from_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) text.remove_prefix(text.find('\n') + 1);
  std::string bytes;
  while (!(text = trim(text)).empty()) {
    const std::string_view digits = text.substr(0, 2);
    uint8_t byte = 0;
    std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), byte, 16);
    bytes += static_cast<char>(byte);
    text.remove_prefix(digits.size());
  }
  return bytes.starts_with(exif_signature) ? bytes.substr(exif_signature.size()) : bytes;
}

class PngReader {
 public:
  PngReader(std::span<const std::byte> contents, std::string_view source)
      : unread_(contents),
        source_(source),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) {
      png_destroy_read_struct(&png_, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png_, this, read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  /// libpng leaves `step` by longjmp, so it must hold nothing that has a destructor.
  template <class Step>
  void run(const Step& step) {
    if (setjmp(png_jmpbuf(png_)) != 0) {
      fail<IoError>("{} is a damaged PNG image: {}.", source_, message_.data());
    }
    step(png_, info_);
  }

  std::string exif() const {
    png_uint_32 size = 0;
    png_bytep data = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &data) == 0) {
      return exif_from_profile(text_named("Raw profile type exif"));
    }
    return {reinterpret_cast<const char*>(data), size};
  }

  std::string text_named(std::string_view key) const {
    png_textp texts = nullptr;
    const auto count = static_cast<size_t>(png_get_text(png_, info_, &texts, nullptr));
    for (const png_text& text : std::span(texts, count)) {
      if (text.key == key) return text.text;
    }
    return {};
  }

 private:
  static void read(png_structp png, png_bytep target, size_t size) {
    auto& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (size > unread.size()) png_error(png, "it ends too soon");
    std::memcpy(target, unread.data(), size);
    unread = unread.subspan(size);
  }

  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    auto& kept = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::string_view(message).copy(kept.data(), kept.size() - 1);
    png_longjmp(png, 1);
  }

  /// Warnings are about chunks that hold no pixels, such as colour profiles.
  static void on_warning(png_structp, png_const_charp) {}

  std::span<const std::byte> unread_;
  std::string_view source_;
  std::array<char, 256> message_{};
  png_structp png_;
  png_infop info_;
};

/// Pillow keeps the high byte of 16-bit colour, but clips 16-bit grey, and so the reference does.
void clip_to_bytes(std::vector<uint8_t>& big_endian, std::string_view source) {
  const size_t count = big_endian.size() / 2;
  bool clipped = false;
  for (size_t i = 0; i < count; ++i) {
    const bool too_bright = big_endian[2 * i] != 0;
    big_endian[i] = too_bright ? UINT8_MAX : big_endian[2 * i + 1];
    clipped |= too_bright;
  }
  big_endian.resize(count);
  if (!clipped) return;
  log(LogLevel::warning,
      weft::format("{} is 16-bit grey. As in transformers, all its values past 255 become white. "
                   "Convert it to 8 bits to keep them.",
                   source));
}

}  // namespace

StoredImage decode_png(std::span<const std::byte> contents, std::string_view source) {
  PngReader reader(contents, source);
  StoredImage image;
  bool deep_grey = false;
  reader.run([&](png_structp png, png_infop info) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_cache_max(png, most_text_chunks);
    png_set_chunk_malloc_max(png, largest_text_chunk);
    png_read_info(png, info);
    image.height = png_get_image_height(png, info);
    image.width = png_get_image_width(png, info);
    deep_grey =
        png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY && png_get_bit_depth(png, info) == 16;
  });
  check_image_size(image.height, image.width, source);

  const auto row_size = static_cast<size_t>(image.width) * (deep_grey ? 6 : 3);

  reader.run([&](png_structp png, png_infop info) {
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_strip_alpha(png);
    if (!deep_grey) png_set_strip_16(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t row = 0; std::cmp_less(row, image.height); ++row) {
        png_read_row(png, image.row(row, row_size), nullptr);
      }
    }
    png_read_end(png, info);
  });
  if (deep_grey) clip_to_bytes(image.pixels, source);
  image.exif = reader.exif();
  image.xmp = reader.text_named("XML:com.adobe.xmp");
  return image;
}

}  // namespace weft::io
