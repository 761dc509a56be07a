#pragma once

// Attention layers. A sequence is (length, batch, size), or (batch, length, size) with
// `batch_first`, or (length, size).

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "weft/nn/layers.h"

namespace weft::nn {

/// Unlike in `scaled_dot_product_attention`, a bool mask is true where a query may NOT attend. A
/// float mask is added to the scores.
struct AttentionMasks {
  /// (queries, keys) or (batch * heads, queries, keys).
  Array attn_mask = {};
  /// (batch, keys).
  Array key_padding_mask = {};
  /// Hides the keys after each query, with or without `attn_mask`.
  bool is_causal = false;
};

/// Which weights a call gives: none, their mean over the heads, or those of each head.
enum class AttentionWeights : uint8_t { none, averaged, by_head };

/// What Weft adds to PyTorch's arguments.
struct HeadOptions {
  /// The embedding's size over the number of heads by default.
  std::optional<int64_t> head_dim = {};
  /// Fewer heads of keys and values than of queries, each shared by a group.
  std::optional<int64_t> num_kv_heads = {};
  /// Whether to use the fused kernel, which stores no weights.
  bool flash = true;

  /// `settings`, and these options after them.
  Settings with(Settings settings) const;
};

struct MultiheadAttentionOptions {
  double dropout = 0;
  bool bias = true;
  bool add_bias_kv = false;
  bool add_zero_attn = false;
  std::optional<int64_t> kdim = {};
  std::optional<int64_t> vdim = {};
  bool batch_first = false;
  HeadOptions heads = {};

  /// `settings`, and these options after them.
  Settings with(Settings settings) const;
};

/// Runs a MultiheadAttention layer, such as a block's "self_attn".
AttentionResult multi_head_attention(const Module& layer, const Array& query, const Array& key,
                                     const Array& value, const AttentionMasks& masks = {},
                                     AttentionWeights weights = AttentionWeights::averaged);

struct MultiheadAttention : Layer {
  MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                     const MultiheadAttentionOptions& options = {},
                     const Placement& placement = {});

  /// With one argument, the sequence attends to itself.
  using Layer::forward;
  AttentionResult forward(const Array& query, const Array& key, const Array& value,
                          const AttentionMasks& masks = {},
                          AttentionWeights weights = AttentionWeights::averaged) const {
    return multi_head_attention(*this, query, key, value, masks, weights);
  }
};

struct TransformerOptions {
  int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  /// "relu", "gelu" or "silu". For another, register a module named "activation".
  std::string activation = "relu";
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  /// Pre-norm: each norm comes before its branch, and not after the sum.
  bool norm_first = false;
  bool bias = true;
  HeadOptions heads = {};

  /// `settings`, and these options after them.
  Settings with(Settings settings) const;
};

/// Runs a TransformerEncoderLayer, with `attend` as its self-attention.
Array transformer_block(const Module& layer, const Array& src,
                        const std::function<Array(const Array&)>& attend);

struct TransformerEncoderLayer : Layer {
  TransformerEncoderLayer(int64_t d_model, int64_t nhead, const TransformerOptions& options = {},
                          const Placement& placement = {});

  using Layer::forward;
  Array forward(const Array& src, const AttentionMasks& masks) const;
};

/// `num_layers` copies of a block, and then `norm` if there is one.
struct TransformerEncoder : Module {
  TransformerEncoder(const TransformerEncoderLayer& encoder_layer, int64_t num_layers,
                     const ModulePtr& norm = nullptr);

  Array forward(const Array& src) const override { return forward(src, {}); }
  Array forward(const Array& src, const AttentionMasks& masks) const;
};

}  // namespace weft::nn
