#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/json.h"
#include "models/config.h"
#include "models/language/rope.h"

namespace weft::models {

/// Llama, Mistral, Qwen2 and Qwen3 are one network with these settings.
struct LlamaConfig {
  int64_t vocab_size, context_length, width, inner, layers, heads, kv_heads, head_size;
  double epsilon;
  Activation activation;
  bool tied, qkv_bias, out_bias, mlp_bias;
  bool head_norms;  ///< Queries and keys are normalised, head by head, before they are rotated.
  Rope rope;
  std::vector<std::optional<int64_t>> windows;  ///< For each layer, how many keys a query sees.
};

LlamaConfig read_llama_config(const io::Json& json);

}  // namespace weft::models
