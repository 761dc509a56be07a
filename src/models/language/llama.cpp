// The Llama family: Llama 2 and 3, SmolLM2, Mistral, Qwen2 and Qwen3.

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/format.h"
#include "models/language/llama_config.h"
#include "models/language/network.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

struct LlamaBlock {
  Array attention_norm;
  Linear query, key, value, out;
  Array query_norm, key_norm;
  Array mlp_norm;
  Linear gate, up, down;
};

/// How large a projection's outputs tend to be after a norm with this gain. It is lazy, and only
/// quantising needs it.
Array output_sizes(const Linear& projection, const Array& gain) {
  return sqrt(sum(square(astype(projection.weight.values(), f32) * astype(gain, f32)), 1));
}

LlamaBlock load_block(const Weights& weights, const LlamaConfig& config, int64_t layer) {
  const auto full = [&](std::string_view name, std::string_view part) {
    return weft::format("layers.{}.{}.{}", layer, name, part);
  };
  const auto get = [&](std::string_view name, std::string_view part, const Shape& shape) {
    return weights.get(full(name, part), shape);
  };
  const auto linear = [&](std::string_view name, int64_t out, int64_t in, bool has_bias,
                          const MatrixTraits& traits) {
    return Linear{weights.matrix(full(name, "weight"), {out, in}, traits),
                  has_bias ? get(name, "bias", {out}) : Array()};
  };
  const auto head_norm = [&](std::string_view name) {
    return config.head_norms ? get(name, "weight", {config.head_size}) : Array();
  };
  const int64_t width = config.width;
  const int64_t query_width = config.heads * config.head_size;
  const int64_t kv_width = config.kv_heads * config.head_size;
  const Array attention_norm = get("input_layernorm", "weight", {width});
  const Array mlp_norm = get("post_attention_layernorm", "weight", {width});
  const MatrixTraits keys_and_values{.input_gain = attention_norm, .is_sensitive = true};
  const Linear gate = linear("mlp.gate_proj", config.inner, width, config.mlp_bias, {mlp_norm});
  const Linear up = linear("mlp.up_proj", config.inner, width, config.mlp_bias, {mlp_norm});
  // The outer layers write the few huge activations that all the others depend on.
  const bool is_outer = std::min(layer, config.layers - 1 - layer) < (config.layers + 9) / 10;
  const MatrixTraits down{.input_gain = output_sizes(gate, mlp_norm) * output_sizes(up, mlp_norm),
                          .is_sensitive = is_outer};
  return {
      .attention_norm = attention_norm,
      .query = linear("self_attn.q_proj", query_width, width, config.qkv_bias, {attention_norm}),
      .key = linear("self_attn.k_proj", kv_width, width, config.qkv_bias, keys_and_values),
      .value = linear("self_attn.v_proj", kv_width, width, config.qkv_bias, keys_and_values),
      .out = linear("self_attn.o_proj", width, query_width, config.out_bias, {}),
      .query_norm = head_norm("self_attn.q_norm"),
      .key_norm = head_norm("self_attn.k_norm"),
      .mlp_norm = mlp_norm,
      .gate = gate,
      .up = up,
      .down = linear("mlp.down_proj", width, config.inner, config.mlp_bias, down)};
}

class Llama final : public Network {
 public:
  explicit Llama(const io::Json& config) : config_(read_llama_config(config)) {}

  ModelInfo describe() const override {
    return {.vocab_size = config_.vocab_size,
            .context_length = config_.context_length,
            .layers = config_.layers,
            .kv_heads = config_.kv_heads,
            .head_size = config_.head_size};
  }

  std::string weight_prefix() const override { return "model."; }

  void load(const Weights& weights) override {
    final_norm_ = weights.get("norm.weight", {config_.width});
    tokens_ = weights.embeddings("embed_tokens.weight", {config_.vocab_size, config_.width},
                                 config_.tied, final_norm_);
    blocks_.clear();
    for (int64_t layer = 0; layer < config_.layers; ++layer) {
      blocks_.push_back(load_block(weights, config_, layer));
    }
    const std::vector<double>& exact = config_.rope.frequencies;
    frequencies_ = asarray(std::vector<float>(exact.begin(), exact.end()), final_norm_.device());
  }

  Array hidden_states(const Array& ids, const Past& past) const override {
    const Array positions = arange(ids.size(), i32, ids.device()) + past.start;
    const Array rotations = nn::rotary_table(expand_dims(astype(positions, f32), 1) * frequencies_);
    Array x = tokens_.input.rows(ids);
    for (size_t layer = 0; layer < blocks_.size(); ++layer) {
      const LlamaBlock& block = blocks_[layer];
      x = past.still_needed(layer,
                            x + attention(norm(x, block.attention_norm), layer, rotations, past));
      x = x + mlp(norm(x, block.mlp_norm), block);
    }
    return x;
  }

  Array logits(const Array& hidden) const override {
    return matmul(norm(hidden, final_norm_), matrix_transpose(tokens_.output.values()), f32);
  }

 private:
  Array norm(const Array& x, const Array& weight) const {
    return nn::rms_norm(x, weight.shape(), weight, config_.epsilon);
  }

  Array attention(const Array& x, size_t layer, const Array& rotations, const Past& past) const {
    const LlamaBlock& block = blocks_[layer];
    const auto rotated = [&](const Linear& projection, const Array& head_norm) {
      const Array heads = split_heads(projection(x), config_.head_size);
      return nn::rotary_embedding(config_.head_norms ? norm(heads, head_norm) : heads, rotations);
    };
    // The amplitude would multiply both queries and keys, so the scores get its square.
    const double scale = std::pow(config_.rope.amplitude, 2) / std::sqrt(config_.head_size);
    return block.out(past.attend(
        layer, rotated(block.query, block.query_norm), rotated(block.key, block.key_norm),
        split_heads(block.value(x), config_.head_size), scale, config_.windows[layer]));
  }

  Array mlp(const Array& x, const LlamaBlock& block) const {
    return block.down(config_.activation(block.gate(x)) * block.up(x));
  }

  LlamaConfig config_;
  Embeddings tokens_;
  std::vector<LlamaBlock> blocks_;
  Array final_norm_;
  Array frequencies_;
};

}  // namespace

std::unique_ptr<Network> make_llama(const io::Json& config) {
  return std::make_unique<Llama>(config);
}

}  // namespace weft::models
