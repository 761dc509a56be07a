#include "models/encoders/image_processor.h"

#include <algorithm>

#include "core/format.h"
#include "io/image_formats.h"
#include "models/config.h"

namespace weft::models {
namespace {

/// A processor class of transformers, and its defaults.
struct Kind {
  std::string_view name;
  int64_t size;
  io::Filter filter;
  bool crops;
};

constexpr std::array<Kind, 3> kinds{{
    {"ConvNext", 384, io::Filter::bicubic, false},
    {"ViT", 224, io::Filter::bilinear, false},
    {"DeiT", 256, io::Filter::bicubic, true},
}};

const Kind& find_kind(const io::Json& config, std::string_view model_type) {
  auto named = config.find("image_processor_type");
  if (!named) named = config.find("feature_extractor_type");
  if (!named) return kinds[model_type == "resnet" ? 0 : 1];
  const auto name = named->as<std::string_view>();
  for (const Kind& kind : kinds) {
    for (const std::string_view role : {"ImageProcessor", "FeatureExtractor"}) {
      if (name.starts_with(weft::format("{}{}", kind.name, role))) return kind;
    }
  }
  named->reject(weft::format("is \"{}\". Weft supports those of ConvNext, DeiT and ViT", name));
}

io::Filter read_filter(const io::Json& config, io::Filter fallback) {
  const int number = config.get("resample", static_cast<int>(fallback));
  if (number < 0 || number > static_cast<int>(io::Filter::hamming)) {
    config["resample"].reject(weft::format("is {}, which is none of Pillow's filters", number));
  }
  return static_cast<io::Filter>(number);
}

/// One number for all channels, or one for each.
double read_channel(const io::Json& config, std::string_view key, size_t channel) {
  const auto value = config.find(key);
  if (!value) return 0.5;
  if (!value->is_array()) return value->as<double>();
  const auto items = value->items();
  if (items.size() != 3) value->reject("must have three values, for red, green and blue");
  return items[channel].as<double>();
}

std::optional<int64_t> read_shortest_edge(const io::Json& config) {
  const auto size = config.find("size");
  if (!size || !size->is_object() || !size->find("shortest_edge")) return std::nullopt;
  if (const auto longest = size->find("longest_edge")) longest->reject("is not supported");
  return read_size(*size, "shortest_edge", 0, max_input_side);
}

}  // namespace

ImageProcessor::ImageProcessor(const io::Json& config, std::string_view model_type) {
  const Kind& kind = find_kind(config, model_type);
  require_setting(config, "do_pad", false);
  filter_ = read_filter(config, kind.filter);
  if (config.get("do_center_crop", kind.crops)) crop_ = read_image_size(config, "crop_size", 224);
  if (config.get("do_resize", true)) {
    if (kind.name == "ConvNext") {
      read_convnext_resizing(config, kind.size);
    } else {
      read_resizing(config, kind.size);
    }
  }

  const double scale =
      config.get("do_rescale", true) ? read_positive(config, "rescale_factor", 1.0 / 255) : 1;
  const bool normalizes = config.get("do_normalize", true);
  for (size_t channel = 0; channel < values_.size(); ++channel) {
    const double mean = normalizes ? read_channel(config, "image_mean", channel) : 0;
    const double deviation = normalizes ? read_channel(config, "image_std", channel) : 1;
    if (deviation == 0) config["image_std"].reject("must not be 0");
    for (size_t byte = 0; byte < values_[channel].size(); ++byte) {
      values_[channel][byte] =
          static_cast<float>((static_cast<double>(byte) * scale - mean) / deviation);
    }
  }
}

void ImageProcessor::read_resizing(const io::Json& config, int64_t default_size) {
  shortest_edge_ = read_shortest_edge(config);
  if (!shortest_edge_) size_ = read_image_size(config, "size", default_size);
}

/// A small size is cropped from the middle of a larger one. From 384 on, the image is warped.
void ImageProcessor::read_convnext_resizing(const io::Json& config, int64_t default_size) {
  const auto shortest_edge = read_shortest_edge(config);
  const int64_t edge =
      shortest_edge ? *shortest_edge : read_size(config, "size", default_size, max_input_side);
  if (edge >= 384) {
    size_ = {edge, edge};
    return;
  }
  require_setting(config, "do_center_crop", false);
  const double larger = static_cast<double>(edge) / read_positive(config, "crop_pct", 0.875);
  if (larger < 1 || larger > max_input_side) config["crop_pct"].reject("is out of range");
  shortest_edge_ = static_cast<int64_t>(larger);
  crop_ = {edge, edge};
}

io::ImageSize ImageProcessor::resized_size(const Image& image) const {
  if (!shortest_edge_) return size_.value_or(io::ImageSize{image.height(), image.width()});
  const int64_t shorter = std::min(image.height(), image.width());
  return {*shortest_edge_ * image.height() / shorter, *shortest_edge_ * image.width() / shorter};
}

Image ImageProcessor::fit(const Image& image) const {
  const io::ImageSize resized = resized_size(image);
  const io::ImageSize crop = crop_.value_or(resized);
  io::check_image_size(crop.height, crop.width, "The preprocessed image");
  return io::resize_and_crop(image, resized, crop, filter_);
}

void ImageProcessor::append_values(const Image& image, std::vector<float>& values) const {
  const std::span<const uint8_t> pixels = image.pixels();
  for (size_t channel = 0; channel < values_.size(); ++channel) {
    for (size_t i = channel; i < pixels.size(); i += 3) {
      values.push_back(values_[channel][pixels[i]]);
    }
  }
}

}  // namespace weft::models
