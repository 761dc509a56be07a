// GPT-2 and DistilGPT2.

#include <cmath>
#include <vector>

#include "core/format.h"
#include "models/config.h"
#include "models/language/network.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

struct Gpt2Config {
  explicit Gpt2Config(const io::Json& json)
      : vocab_size(read_size(json, "vocab_size", 50257)),
        positions(read_size(json, "max_position_embeddings", read_size(json, "n_positions", 1024))),
        width(read_size(json, "hidden_size", read_size(json, "n_embd", 768))),
        inner(read_size(json, "n_inner", 4 * width)),
        layers(read_size(json, "num_hidden_layers", read_size(json, "n_layer", 12, max_layers),
                         max_layers)),
        heads(read_size(json, "num_attention_heads", read_size(json, "n_head", 12))),
        epsilon(read_positive(json, "layer_norm_epsilon", 1e-5)),
        activation(read_activation(json, "activation_function", "gelu_new")),
        scale_by_head_size(json.get("scale_attn_weights", true)),
        scale_by_layer(json.get("scale_attn_by_inverse_layer_idx", false)),
        tied(json.get("tie_word_embeddings", true)) {
    if (width % heads != 0) {
      json.reject(
          weft::format("has n_embd {}, which is not a multiple of n_head {}", width, heads));
    }
  }

  int64_t head_size() const { return width / heads; }

  double attention_scale(size_t layer) const {
    const double scale = scale_by_head_size ? 1 / std::sqrt(head_size()) : 1;
    return scale_by_layer ? scale / static_cast<double>(layer + 1) : scale;
  }

  int64_t vocab_size, positions, width, inner, layers, heads;
  double epsilon;
  Activation activation;
  bool scale_by_head_size, scale_by_layer, tied;
};

/// One of the three projections that are stored side by side.
Array project_third(const Array& x, const Linear& layer, int64_t index) {
  const int64_t width = x.shape(-1);
  const auto part = [&](const Array& all) {
    return slice(all, 0, index * width, (index + 1) * width);
  };
  return nn::linear(x, part(layer.weight.values()), part(layer.bias));
}

struct Gpt2Block {
  Affine attention_norm, mlp_norm;
  Linear query_key_value, attention_out, up, down;
};

Gpt2Block load_gpt2_block(const Weights& weights, const Gpt2Config& config, int64_t layer) {
  const std::string block = weft::format("h.{}.", layer);
  const auto linear = [&](const char* name, int64_t out, int64_t in, const Array& gain) {
    return Linear{weights.matrix(block + name + ".weight", {out, in},
                                 {.input_gain = gain, .is_transposed = true}),
                  weights.get(block + name + ".bias", {out})};
  };
  const int64_t width = config.width;
  const Affine attention_norm = weights.affine(block + "ln_1", {width});
  const Affine mlp_norm = weights.affine(block + "ln_2", {width});
  return {.attention_norm = attention_norm,
          .mlp_norm = mlp_norm,
          .query_key_value = linear("attn.c_attn", 3 * width, width, attention_norm.weight),
          .attention_out = linear("attn.c_proj", width, width, {}),
          .up = linear("mlp.c_fc", config.inner, width, mlp_norm.weight),
          .down = linear("mlp.c_proj", width, config.inner, {})};
}

class Gpt2 final : public Network {
 public:
  explicit Gpt2(const io::Json& config) : config_(config) {}

  ModelInfo describe() const override {
    return {.vocab_size = config_.vocab_size,
            .context_length = config_.positions,
            .layers = config_.layers,
            .kv_heads = config_.heads,
            .head_size = config_.head_size()};
  }

  std::string weight_prefix() const override { return "transformer."; }

  void load(const Weights& weights) override {
    const int64_t width = config_.width;
    final_norm_ = weights.affine("ln_f", {width});
    tokens_ = weights.embeddings("wte.weight", {config_.vocab_size, width}, config_.tied,
                                 final_norm_.weight);
    positions_ = weights.get("wpe.weight", {config_.positions, width});
    blocks_.clear();
    for (int64_t layer = 0; layer < config_.layers; ++layer) {
      blocks_.push_back(load_gpt2_block(weights, config_, layer));
    }
  }

  Array hidden_states(const Array& ids, const Past& past) const override {
    Array x = tokens_.input.rows(ids) + dynamic_slice(positions_, 0, past.start, ids.size());
    for (size_t layer = 0; layer < blocks_.size(); ++layer) {
      const Gpt2Block& block = blocks_[layer];
      x = past.still_needed(layer, x + attention(norm(x, block.attention_norm), layer, past));
      x = x + block.down(config_.activation(block.up(norm(x, block.mlp_norm))));
    }
    return x;
  }

  Array logits(const Array& hidden) const override {
    return matmul(norm(hidden, final_norm_), matrix_transpose(tokens_.output.values()), f32);
  }

 private:
  Array norm(const Array& x, const Affine& layer) const {
    return nn::layer_norm(x, {config_.width}, layer.weight, layer.bias, config_.epsilon);
  }

  Array attention(const Array& x, size_t layer, const Past& past) const {
    const Gpt2Block& block = blocks_[layer];
    // Three products, not three slices of one, so that keys and values go straight to the cache.
    const auto heads = [&](int64_t index) {
      return split_heads(project_third(x, block.query_key_value, index), config_.head_size());
    };
    return block.attention_out(
        past.attend(layer, heads(0), heads(1), heads(2), config_.attention_scale(layer)));
  }

  Gpt2Config config_;
  Embeddings tokens_;
  Array positions_;
  std::vector<Gpt2Block> blocks_;
  Affine final_norm_;
};

}  // namespace

std::unique_ptr<Network> make_gpt2(const io::Json& config) {
  return std::make_unique<Gpt2>(config);
}

}  // namespace weft::models
