// ResNet, with basic or bottleneck blocks.

#include <optional>
#include <vector>

#include "core/format.h"
#include "models/config.h"
#include "models/encoders/classifier_network.h"
#include "weft/nn/convolution.h"
#include "weft/nn/functional.h"
#include "weft/nn/pooling.h"

namespace weft::models {
namespace {

struct ResNetConfig {
  explicit ResNetConfig(const io::Json& json)
      : channels(read_size(json, "num_channels", 3)),
        stem_width(read_size(json, "embedding_size", 64)),
        widths(read_sizes(json, "hidden_sizes", {256, 512, 1024, 2048})),
        depths(read_sizes(json, "depths", {3, 4, 6, 3})),
        activation(read_activation(json, "hidden_act", "relu")),
        bottleneck(json.get<std::string_view>("layer_type", "bottleneck") != "basic"),
        stride_in_first_stage(json.get("downsample_in_first_stage", false)),
        stride_in_first_layer(json.get("downsample_in_bottleneck", false)) {
    if (bottleneck) require_setting<std::string_view>(json, "layer_type", "bottleneck");
    if (widths.size() != depths.size()) {
      json.reject(weft::format("has {} hidden_sizes and {} depths", widths.size(), depths.size()));
    }
  }

  int64_t channels, stem_width;
  std::vector<int64_t> widths, depths;
  Activation activation;
  bool bottleneck, stride_in_first_stage, stride_in_first_layer;
};

struct ConvolutionSizes {
  int64_t in, out, kernel, stride = 1;
};

/// A convolution with the batch norm after it folded into its weight and bias.
struct Convolution {
  Array weight;
  Array bias;  ///< In f32: in f16 it would double the error of ResNet-50's logits.
  int64_t stride = 1;

  Array operator()(const Array& x) const {
    const Array sums =
        nn::conv2d(x, weight, {}, {.stride = stride, .padding = weight.shape(2) / 2});
    return astype(sums + reshape(bias, {-1, 1, 1}), x.dtype());
  }
};

Convolution load_convolution(const Weights& weights, const std::string& name,
                             const ConvolutionSizes& sizes) {
  constexpr double epsilon = 1e-5;
  const auto norm = [&](std::string_view parameter) {
    return weights.get(weft::format("{}.normalization.{}", name, parameter), {sizes.out}, f32);
  };
  const Array weight = weights.get(name + ".convolution.weight",
                                   {sizes.out, sizes.in, sizes.kernel, sizes.kernel}, f32);
  const Array scale = norm("weight") / sqrt(norm("running_var") + epsilon);
  // With the channels last, as they are in the images that convolutions give.
  const Array stored =
      weights.store(permute_dims(weight, {0, 2, 3, 1}) * reshape(scale, {sizes.out, 1, 1, 1}));
  return {permute_dims(stored, {0, 3, 1, 2}),
          weights.store(norm("bias") - norm("running_mean") * scale, f32), sizes.stride};
}

struct ResidualBlock {
  std::vector<Convolution> layers;
  std::optional<Convolution> shortcut;
};

class ResNet final : public ClassifierNetwork {
 public:
  explicit ResNet(const io::Json& config) : config_(config) {}

  std::string weight_prefix() const override { return "resnet."; }
  std::string last_layer_name() const override { return "classifier.1"; }
  int64_t feature_size() const override { return config_.widths.back(); }

  void load(const Weights& weights) override {
    int64_t width = config_.stem_width;
    stem_ = load_convolution(weights, "embedder.embedder", {config_.channels, width, 7, 2});
    blocks_.clear();
    for (size_t stage = 0; stage < config_.widths.size(); ++stage) {
      for (int64_t index = 0; index < config_.depths[stage]; ++index) {
        const bool halves = index == 0 && (stage > 0 || config_.stride_in_first_stage);
        blocks_.push_back(load_block(weights,
                                     weft::format("encoder.stages.{}.layers.{}", stage, index),
                                     width, config_.widths[stage], halves ? 2 : 1));
        width = config_.widths[stage];
      }
    }
  }

  Array features(const Array& pixels, const Array&, const Array&) const override {
    Array x = config_.activation(stem_(conform_pixels(pixels, stem_.weight)));
    x = nn::max_pool2d(x, 3, {.stride = 2, .padding = 1});
    for (const ResidualBlock& block : blocks_) {
      // Within a block, transformers uses ReLU whatever the config's activation.
      Array y = block.layers.front()(x);
      for (size_t i = 1; i < block.layers.size(); ++i) y = block.layers[i](nn::relu(y));
      x = config_.activation(y + (block.shortcut ? (*block.shortcut)(x) : x));
    }
    return nn::global_avg_pool(x);
  }

 private:
  std::vector<ConvolutionSizes> block_sizes(int64_t in, int64_t out, int64_t stride) const {
    if (!config_.bottleneck) return {{in, out, 3, stride}, {out, out, 3}};
    const int64_t neck = out / 4;
    if (config_.stride_in_first_layer) {
      return {{in, neck, 1, stride}, {neck, neck, 3}, {neck, out, 1}};
    }
    return {{in, neck, 1}, {neck, neck, 3, stride}, {neck, out, 1}};
  }

  ResidualBlock load_block(const Weights& weights, const std::string& name, int64_t in, int64_t out,
                           int64_t stride) const {
    ResidualBlock block;
    for (const ConvolutionSizes& sizes : block_sizes(in, out, stride)) {
      block.layers.push_back(
          load_convolution(weights, weft::format("{}.layer.{}", name, block.layers.size()), sizes));
    }
    if (in != out || stride != 1) {
      block.shortcut = load_convolution(weights, name + ".shortcut", {in, out, 1, stride});
    }
    return block;
  }

  ResNetConfig config_;
  Convolution stem_;
  std::vector<ResidualBlock> blocks_;
};

}  // namespace

std::unique_ptr<ClassifierNetwork> make_resnet(const io::Json& config) {
  return std::make_unique<ResNet>(config);
}

}  // namespace weft::models
