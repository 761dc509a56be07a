#include "models/encoder_layers.h"

#include "core/format.h"
#include "weft/nn/functional.h"

namespace weft::models {

EncoderConfig read_encoder_config(const io::Json& config) {
  return {.layers = read_size(config, "num_hidden_layers", 12),
          .width = read_size(config, "hidden_size", 768),
          .heads = read_size(config, "num_attention_heads", 12),
          .inner = read_size(config, "intermediate_size", 3072),
          .epsilon = read_positive(config, "layer_norm_eps", 1e-12),
          .activation = read_activation(config, "hidden_act", "gelu")};
}

EncoderLayers::EncoderLayers(const EncoderConfig& config, const io::Json& json) : config_(config) {
  if (config.width % config.heads != 0) {
    json.reject(format("has a width of {}, which is not a multiple of its {} heads", config.width,
                       config.heads));
  }
}

void EncoderLayers::load(const Weights& weights, const LayerNames& names) {
  const int64_t width = config_.width;
  layers_.clear();
  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    const auto full = [&](std::string_view name) {
      return weft::format("{}.{}.{}", names.stack, layer, name);
    };
    const auto joined = [&](const char* parameter, const Shape& shape) {
      return weights.store(concat({weights.get(full(names.query) + parameter, shape),
                                   weights.get(full(names.key) + parameter, shape),
                                   weights.get(full(names.value) + parameter, shape)}));
    };
    layers_.push_back(
        {.query_key_value = {joined(".weight", {width, width}),
                             config_.attention_bias ? joined(".bias", {width}) : Array()},
         .attention_out = weights.affine(full(names.attention_out), {width, width}),
         .attention_norm = weights.affine(full(names.attention_norm), {width}),
         .up = weights.affine(full(names.up), {config_.inner, width}),
         .down = weights.affine(full(names.down), {width, config_.inner}),
         .mlp_norm = weights.affine(full(names.mlp_norm), {width})});
  }
}

Array EncoderLayers::operator()(Array x, const Array& visible) const {
  const Array mask = visible.defined() ? reshape(visible, {x.shape(0), 1, 1, x.shape(1)}) : visible;
  for (const Layer& layer : layers_) {
    if (config_.norm_first) {
      x = x + attention(norm(x, layer.attention_norm), layer, mask);
      x = x + mlp(norm(x, layer.mlp_norm), layer);
    } else {
      x = norm(x + attention(x, layer, mask), layer.attention_norm);
      x = norm(x + mlp(x, layer), layer.mlp_norm);
    }
  }
  return x;
}

Array EncoderLayers::norm(const Array& x, const Affine& layer) const {
  return nn::layer_norm(x, {config_.width}, layer.weight, layer.bias, config_.epsilon);
}

Array EncoderLayers::attention(const Array& x, const Layer& layer, const Array& mask) const {
  const int64_t heads = config_.heads;
  const Shape by_head{x.shape(0), x.shape(1), 3 * heads, config_.width / heads};
  const Array all = swapaxes(reshape(project(x, layer.query_key_value), by_head), 1, 2);
  const auto third = [&](int64_t i) { return slice(all, 1, i * heads, (i + 1) * heads); };
  const Array mixed =
      nn::scaled_dot_product_attention(third(0), third(1), third(2), {.attn_mask = mask});
  return project(reshape(swapaxes(mixed, 1, 2), x.shape()), layer.attention_out);
}

Array EncoderLayers::mlp(const Array& x, const Layer& layer) const {
  return project(config_.activation(project(x, layer.up)), layer.down);
}

Array project(const Array& x, const Affine& layer) {
  return nn::linear(x, layer.weight, layer.bias);
}

Array first_token(const Array& x) { return squeeze(slice(x, 1, 0, 1), 1); }

}  // namespace weft::models
