#include "models/language/llama_config.h"

#include <string_view>

#include "core/format.h"

namespace weft::models {
namespace {

/// Far above any real model: it keeps a damaged config from asking for huge tables.
constexpr int64_t max_head_size = 65536;

/// What transformers assumes for an absent key, where the members of the family differ.
struct Defaults {
  int64_t vocab_size, inner, context_length;
  std::optional<int64_t> kv_heads;
};

Defaults defaults_of(std::string_view type) {
  if (type == "llama") return {32000, 11008, 2048, {}};
  if (type == "mistral") return {32000, 14336, 131072, 8};
  return {151936, 22016, 32768, 32};
}

void read_heads(const io::Json& json, std::string_view type, LlamaConfig& config) {
  constexpr std::string_view kv_key = "num_key_value_heads";
  config.heads = read_size(json, "num_attention_heads", 32);
  config.kv_heads = mentions(json, kv_key) ? read_size(json, kv_key, config.heads)
                                           : defaults_of(type).kv_heads.value_or(config.heads);
  config.head_size =
      read_size(json, "head_dim", type == "qwen3" ? 128 : config.width / config.heads);
  if (config.heads % config.kv_heads != 0) {
    json.reject(weft::format("has num_attention_heads {}, which is not a multiple of {} {}",
                             config.heads, kv_key, config.kv_heads));
  }
  if (config.head_size == 0 || config.head_size % 2 != 0 || config.head_size > max_head_size) {
    json.reject(weft::format("has head_dim {}, but it must be even and from 2 to {}",
                             config.head_size, max_head_size));
  }
}

std::optional<int64_t> read_window(const io::Json& json, std::string_view type) {
  const bool enabled = type == "mistral" || json.get("use_sliding_window", false);
  const bool is_null = mentions(json, "sliding_window") && !json.find("sliding_window");
  if (!enabled || is_null) return {};
  return read_size(json, "sliding_window", 4096);
}

std::optional<int64_t> window_of(const io::Json& layer_type, std::optional<int64_t> window) {
  const auto name = layer_type.as<std::string_view>();
  if (name == "full_attention") return {};
  if (name != "sliding_attention") {
    layer_type.reject(weft::format("is \"{}\", which is not supported", name));
  }
  if (!window) layer_type.reject("is \"sliding_attention\", but no sliding_window is in use");
  return window;
}

std::vector<std::optional<int64_t>> read_windows(const io::Json& json, std::string_view type,
                                                 int64_t layers) {
  std::vector<std::optional<int64_t>> windows(static_cast<size_t>(layers));
  if (type == "llama") return windows;
  const auto window = read_window(json, type);
  if (const auto layer_types = json.find("layer_types")) {
    const auto names = layer_types->items();
    if (names.size() != windows.size()) {
      layer_types->reject(weft::format("has {} entries for {} layers", names.size(), layers));
    }
    for (size_t layer = 0; layer < names.size(); ++layer) {
      windows[layer] = window_of(names[layer], window);
    }
    return windows;
  }
  const int64_t first = type == "mistral" ? 0 : std::max(json.get("max_window_layers", 28), 0);
  for (int64_t layer = first; layer < layers; ++layer) windows[static_cast<size_t>(layer)] = window;
  return windows;
}

}  // namespace

LlamaConfig read_llama_config(const io::Json& json) {
  const auto type = json.get<std::string_view>("model_type");
  const Defaults defaults = defaults_of(type);
  const bool attention_bias =
      (type == "llama" || type == "qwen3") && json.get("attention_bias", false);
  LlamaConfig config{
      .vocab_size = read_size(json, "vocab_size", defaults.vocab_size),
      .context_length = read_size(json, "max_position_embeddings", defaults.context_length),
      .width = read_size(json, "hidden_size", 4096),
      .inner = read_size(json, "intermediate_size", defaults.inner),
      .layers = read_size(json, "num_hidden_layers", 32, max_layers),
      .epsilon = read_positive(json, "rms_norm_eps", 1e-6),
      .activation = read_activation(json, "hidden_act", "silu"),
      .tied = json.get("tie_word_embeddings", false),
      .qkv_bias = attention_bias || type == "qwen2",
      .out_bias = attention_bias,
      .mlp_bias = type == "llama" && json.get("mlp_bias", false),
      .head_norms = type == "qwen3",
  };
  read_heads(json, type, config);
  config.rope = read_rope(json, config.head_size, config.context_length);
  config.windows = read_windows(json, type, config.layers);
  return config;
}

}  // namespace weft::models
