#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "io/resample.h"

namespace weft::models {

/// Makes a model's input from an image, as a preprocessor_config.json asks.
class ImageProcessor {
 public:
  /// `model_type` decides where the config does not name its processor.
  ImageProcessor(const io::Json& config, std::string_view model_type);

  /// Resizes and crops.
  Image fit(const Image& image) const;

  /// Appends the rescaled and normalised pixels as (3, height, width).
  void append_values(const Image& image, std::vector<float>& values) const;

 private:
  void read_resizing(const io::Json& config, int64_t default_size);
  void read_convnext_resizing(const io::Json& config, int64_t default_size);
  io::ImageSize resized_size(const Image& image) const;

  std::optional<io::ImageSize> size_;
  std::optional<int64_t> shortest_edge_;
  std::optional<io::ImageSize> crop_;
  io::Filter filter_ = io::Filter::bilinear;
  std::array<std::array<float, 256>, 3> values_{};  // of each byte, in each channel
};

}  // namespace weft::models
