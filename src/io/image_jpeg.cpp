#include <array>
#include <csetjmp>
#include <cstdio>

// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>
//
#include <jerror.h>

#include "core/format.h"
#include "io/image_formats.h"

namespace weft::io {
namespace {

using namespace std::string_view_literals;

constexpr int metadata_marker = JPEG_APP0 + 1;

class JpegReader {
 public:
  explicit JpegReader(std::string_view source) : source_(source) {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  /// libjpeg leaves `step` by longjmp, so it must hold nothing that has a destructor.
  template <class Step>
  void run(const Step& step) {
    if (setjmp(escape_) != 0) {
      fail<IoError>("{} is a damaged or unsupported JPEG image: {}.", source_, message_.data());
    }
    step(info_);
  }

  const jpeg_decompress_struct& info() const { return info_; }

  /// A scan of a few bytes costs a pass over the whole image. Real files have about ten.
  static void count_scans(j_common_ptr info) {
    constexpr int most_scans = 100;
    auto* reader = static_cast<JpegReader*>(info->client_data);
    if (reader->info_.input_scan_number <= most_scans) return;
    std::snprintf(reader->message_.data(), reader->message_.size(), "it has over %d scans",
                  most_scans);
    std::longjmp(reader->escape_, 1);
  }

 private:
  [[noreturn]] static void on_error(j_common_ptr info) {
    auto* reader = static_cast<JpegReader*>(info->client_data);
    info->err->format_message(info, reader->message_.data());
    std::longjmp(reader->escape_, 1);
  }

  /// Where pixels are lost, libjpeg would only warn, and make some up.
  static void on_message(j_common_ptr info, int) {
    const int code = info->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      on_error(info);
    }
  }

  std::string_view source_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

/// What follows `signature` in the first metadata segment that starts with it.
std::string metadata(const jpeg_decompress_struct& info, std::string_view signature) {
  for (jpeg_saved_marker_ptr marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view text(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (text.starts_with(signature)) return std::string(text.substr(signature.size()));
  }
  return {};
}

/// JPEG files hold their inks inverted, as Adobe wrote them: 255 is no ink.
void cmyk_to_rgb(std::vector<uint8_t>& pixels) {
  const size_t count = pixels.size() / 4;
  for (size_t i = 0; i < count; ++i) {
    const int brightness = pixels[4 * i + 3];
    for (size_t channel = 0; channel < 3; ++channel) {
      pixels[3 * i + channel] =
          static_cast<uint8_t>((pixels[4 * i + channel] * brightness + 127) / 255);
    }
  }
  pixels.resize(3 * count);
}

}  // namespace

StoredImage decode_jpeg(std::span<const std::byte> contents, std::string_view source) {
  JpegReader reader(source);
  reader.run([&](jpeg_decompress_struct& info) {
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(contents.data()), contents.size());
    jpeg_save_markers(&info, metadata_marker, UINT16_MAX);
    jpeg_read_header(&info, TRUE);
  });
  StoredImage image{.height = reader.info().image_height,
                    .width = reader.info().image_width,
                    .exif = metadata(reader.info(), exif_signature),
                    .xmp = metadata(reader.info(), "http://ns.adobe.com/xap/1.0/\0"sv)};
  check_image_size(image.height, image.width, source);

  const bool inks = reader.info().num_components == 4;
  const auto row_size = static_cast<size_t>(image.width) * (inks ? 4 : 3);
  jpeg_progress_mgr progress{.progress_monitor = JpegReader::count_scans};
  reader.run([&](jpeg_decompress_struct& info) {
    info.out_color_space = inks ? JCS_CMYK : JCS_RGB;
    info.progress = &progress;
    jpeg_start_decompress(&info);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = image.row(info.output_scanline, row_size);
      jpeg_read_scanlines(&info, &row, 1);
    }
  });
  if (inks) cmyk_to_rgb(image.pixels);
  return image;
}

}  // namespace weft::io
