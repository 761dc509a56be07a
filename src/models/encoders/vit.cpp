// The Vision Transformer.

#include "core/format.h"
#include "models/encoders/classifier_network.h"
#include "models/encoders/encoder_layers.h"
#include "weft/nn/convolution.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

constexpr LayerNames layer_names{.stack = "encoder.layer",
                                 .query = "attention.attention.query",
                                 .key = "attention.attention.key",
                                 .value = "attention.attention.value",
                                 .attention_out = "attention.output.dense",
                                 .attention_norm = "layernorm_before",
                                 .up = "intermediate.dense",
                                 .down = "output.dense",
                                 .mlp_norm = "layernorm_after"};

EncoderConfig read_layers(const io::Json& json) {
  EncoderConfig config = read_encoder_config(json);
  config.norm_first = true;
  config.attention_bias = json.get("qkv_bias", true);
  return config;
}

class Vit final : public ClassifierNetwork {
 public:
  explicit Vit(const io::Json& config)
      : layers_(read_layers(config), config),
        channels_(read_size(config, "num_channels", 3)),
        image_(read_image_size(config, "image_size", 224)),
        patch_(read_image_size(config, "patch_size", 16)) {}

  std::string weight_prefix() const override { return "vit."; }
  std::string last_layer_name() const override { return "classifier"; }
  int64_t feature_size() const override { return layers_.width(); }

  void load(const Weights& weights) override {
    const int64_t width = layers_.width();
    projection_ = weights.affine("embeddings.patch_embeddings.projection",
                                 {width, channels_, patch_.height, patch_.width});
    class_token_ = weights.get("embeddings.cls_token", {1, 1, width});
    positions_ = weights.get("embeddings.position_embeddings", {1, 1 + patch_count(), width});
    layers_.load(weights, layer_names);
    final_norm_ = weights.affine("layernorm", {width});
  }

  Array features(const Array& pixels, const Array&, const Array&) const override {
    const Array patches = embed_patches(conform_pixels(pixels, projection_.weight));
    const Array first = broadcast_to(class_token_, {pixels.shape(0), 1, layers_.width()});
    const Array hidden = layers_(concat({first, patches}, 1) + positions_);
    return layers_.norm(first_token(hidden), final_norm_);
  }

 private:
  int64_t patch_count() const {
    return (image_.height / patch_.height) * (image_.width / patch_.width);
  }

  /// (batch, patches, width).
  Array embed_patches(const Array& pixels) const {
    if (io::ImageSize{pixels.shape(2), pixels.shape(3)} != image_) {
      fail<ValueError>("forward: pixels have shape {}, but this ViT takes (batch, {}, {}, {}).",
                       pixels.shape(), channels_, image_.height, image_.width);
    }
    const Array grid = nn::conv2d(pixels, projection_.weight, projection_.bias,
                                  {.stride = {patch_.height, patch_.width}});
    return matrix_transpose(reshape(grid, {pixels.shape(0), layers_.width(), patch_count()}));
  }

  EncoderLayers layers_;
  int64_t channels_;
  io::ImageSize image_, patch_;
  Affine projection_, final_norm_;
  Array class_token_, positions_;
};

}  // namespace

std::unique_ptr<ClassifierNetwork> make_vit(const io::Json& config) {
  return std::make_unique<Vit>(config);
}

}  // namespace weft::models
