#pragma once

// The stack of transformer layers that BERT and ViT have in common.

#include <cstdint>
#include <string_view>
#include <vector>

#include "models/config.h"
#include "models/weights.h"

namespace weft::models {

struct EncoderConfig {
  int64_t layers, width, heads, inner;
  double epsilon;
  Activation activation;
  bool norm_first = false;  ///< Norms a layer's inputs, not its sums.
  bool attention_bias = true;
};

/// Reads the keys that BERT's and ViT's configs share.
EncoderConfig read_encoder_config(const io::Json& config);

/// What a family calls the weights of a layer. Its number comes between `stack` and the others.
struct LayerNames {
  std::string_view stack, query, key, value, attention_out, attention_norm, up, down, mlp_norm;
};

class EncoderLayers {
 public:
  /// `json` is what `config` was read from.
  EncoderLayers(const EncoderConfig& config, const io::Json& json);

  int64_t width() const { return config_.width; }
  void load(const Weights& weights, const LayerNames& names);

  /// `x` is (batch, tokens, width). `visible` is bool (batch, tokens), or undefined for all.
  Array operator()(Array x, const Array& visible = {}) const;

  /// A layer norm with the layers' width and epsilon.
  Array norm(const Array& x, const Affine& layer) const;

 private:
  struct Layer {
    /// One projection for the three, or one each if they are quantised.
    std::vector<Linear> query_key_value;
    Linear attention_out, up, down;
    Affine attention_norm, mlp_norm;
  };

  Array attention(const Array& x, const Layer& layer, const Array& mask) const;
  Array mlp(const Array& x, const Layer& layer) const;

  EncoderConfig config_;
  std::vector<Layer> layers_;
};

Array project(const Array& x, const Affine& layer);

/// (batch, tokens, width) to (batch, width).
Array first_token(const Array& x);

}  // namespace weft::models
