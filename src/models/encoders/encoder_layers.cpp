#include "models/encoders/encoder_layers.h"

#include "core/format.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

/// One product is faster than several of the same input.
Linear join_projections(const std::vector<Linear>& projections, const Weights& weights) {
  std::vector<Array> matrices;
  std::vector<Array> biases;
  for (const Linear& projection : projections) {
    matrices.push_back(projection.weight.values());
    if (projection.bias.defined()) biases.push_back(projection.bias);
  }
  return {Matrix(weights.store(concat(matrices))),
          biases.empty() ? Array() : weights.store(concat(biases))};
}

}  // namespace

EncoderConfig read_encoder_config(const io::Json& config) {
  return {.layers = read_size(config, "num_hidden_layers", 12, max_layers),
          .width = read_size(config, "hidden_size", 768),
          .heads = read_size(config, "num_attention_heads", 12),
          .inner = read_size(config, "intermediate_size", 3072),
          .epsilon = read_positive(config, "layer_norm_eps", 1e-12),
          .activation = read_activation(config, "hidden_act", "gelu")};
}

EncoderLayers::EncoderLayers(const EncoderConfig& config, const io::Json& json) : config_(config) {
  if (config.width % config.heads != 0) {
    json.reject(weft::format("has a width of {}, which is not a multiple of its {} heads",
                             config.width, config.heads));
  }
}

void EncoderLayers::load(const Weights& weights, const LayerNames& names) {
  const int64_t width = config_.width;
  layers_.clear();
  for (int64_t layer = 0; layer < config_.layers; ++layer) {
    const auto full = [&](std::string_view name) {
      return weft::format("{}.{}.{}", names.stack, layer, name);
    };
    const auto linear = [&](std::string_view name, int64_t out, int64_t in, bool has_bias = true) {
      return Linear{weights.matrix(full(name) + ".weight", {out, in}, {}),
                    has_bias ? weights.get(full(name) + ".bias", {out}) : Array()};
    };
    std::vector<Linear> trio;
    for (const std::string_view name : {names.query, names.key, names.value}) {
      trio.push_back(linear(name, width, width, config_.attention_bias));
    }
    if (!trio[0].weight.is_quantized()) trio = {join_projections(trio, weights)};
    layers_.push_back({.query_key_value = std::move(trio),
                       .attention_out = linear(names.attention_out, width, width),
                       .up = linear(names.up, config_.inner, width),
                       .down = linear(names.down, width, config_.inner),
                       .attention_norm = weights.affine(full(names.attention_norm), {width}),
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
  std::vector<Array> trio;
  for (const Linear& projection : layer.query_key_value) {
    const int64_t count = 3 * heads / std::ssize(layer.query_key_value);
    const Shape by_head{x.shape(0), x.shape(1), count, config_.width / heads};
    const Array all = swapaxes(reshape(projection(x), by_head), 1, 2);
    for (int64_t first = 0; first < count; first += heads) {
      trio.push_back(slice(all, 1, first, first + heads));
    }
  }
  const Array mixed =
      nn::scaled_dot_product_attention(trio[0], trio[1], trio[2], {.attn_mask = mask});
  return layer.attention_out(reshape(swapaxes(mixed, 1, 2), x.shape()));
}

Array EncoderLayers::mlp(const Array& x, const Layer& layer) const {
  return layer.down(config_.activation(layer.up(x)));
}

Array project(const Array& x, const Affine& layer) {
  return nn::linear(x, layer.weight, layer.bias);
}

Array first_token(const Array& x) { return squeeze(slice(x, 1, 0, 1), 1); }

}  // namespace weft::models
