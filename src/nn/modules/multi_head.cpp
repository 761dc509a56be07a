// What a MultiheadAttention layer computes.

#include <array>
#include <limits>

#include "core/format.h"
#include "ops/arguments.h"
#include "weft/nn/transformer.h"

namespace weft::nn {
namespace {

/// Queries, keys and values.
using Trio = std::array<Array, 3>;

void check_inputs(const Module& layer, const Trio& inputs) {
  const auto& [query, key, value] = inputs;
  const Shape sizes{layer.setting<int64_t>("embed_dim"), layer.setting<int64_t>("kdim"),
                    layer.setting<int64_t>("vdim")};
  const bool batch_first = layer.setting<bool>("batch_first");
  const int batch_axis = batch_first ? 0 : 1;
  const int rank = query.ndim();
  if ((rank == 2 || rank == 3) && key.ndim() == rank &&
      ops::leading(key.shape(), 1) == ops::leading(value.shape(), 1) &&
      Shape{query.shape(-1), key.shape(-1), value.shape(-1)} == sizes &&
      (rank == 2 || query.shape(batch_axis) == key.shape(batch_axis))) {
    return;
  }
  fail<ValueError>(
      "MultiheadAttention: the query, key and value have shapes {}, {} and {}. They must be ({}, "
      "size) or (length, size), with sizes {}, one batch, and as many keys as values.",
      query.shape(), key.shape(), value.shape(), batch_first ? "batch, length" : "length, batch",
      sizes);
}

/// Each is (batch, length, size).
Trio project(const Module& layer, const Trio& inputs) {
  const auto head_dim = layer.setting<int64_t>("head_dim");
  const int64_t queries = layer.setting<int64_t>("num_heads") * head_dim;
  const int64_t keys = layer.setting<int64_t>("num_kv_heads") * head_dim;
  const std::array<int64_t, 4> cuts{0, queries, queries + keys, queries + 2 * keys};
  const std::array names{"q_proj_weight", "k_proj_weight", "v_proj_weight"};
  const Array packed = layer.get("in_proj_weight");
  Trio projected;
  for (size_t i = 0; i < projected.size(); ++i) {
    const auto part = [&](const Array& x) {
      return x.defined() ? slice(x, 0, cuts[i], cuts[i + 1]) : x;
    };
    projected[i] = linear(inputs[i], packed.defined() ? part(packed) : layer.get(names[i]),
                          part(layer.get("in_proj_bias")));
  }
  return projected;
}

/// Keys or values, with the learned one and the one of zeros that the layer may add.
Array extended(const Module& layer, Array x, const Array& learned) {
  const Shape one{x.shape(0), 1, x.shape(2)};
  if (learned.defined()) x = concat({x, broadcast_to(learned, one)}, 1);
  if (!layer.setting<bool>("add_zero_attn")) return x;
  return concat({x, zeros(one, x.dtype(), x.device())}, 1);
}

Array split_heads(const Array& x, int64_t head_dim) {
  return swapaxes(reshape(x, {x.shape(0), x.shape(1), x.shape(2) / head_dim, head_dim}), 1, 2);
}

Array join_heads(const Array& x) { return flatten(swapaxes(x, 1, 2), 2); }

Array additive(const Array& mask, std::string_view name) {
  if (is_floating(mask.dtype())) return mask;
  if (mask.dtype() != boolean) {
    fail<TypeError>("MultiheadAttention: {} is {}. Give bools or floats.", name, mask.dtype());
  }
  return where(mask, -std::numeric_limits<double>::infinity(), zeros({}, f32, mask.device()));
}

/// The sum of the masks, for `scores` of shape (batch, heads, queries, keys). It may be undefined.
Array combine(const AttentionMasks& masks, const Shape& scores, bool batched) {
  const Shape matrix{scores[2], scores[3]};
  Array sum;
  if (const Array& mask = masks.attn_mask; mask.defined()) {
    const Shape by_head = ops::joined({scores[0] * scores[1]}, matrix);
    if (mask.shape() != matrix && mask.shape() != by_head) {
      fail<ValueError>("MultiheadAttention: attn_mask has shape {}. It must be {} or {}.",
                       mask.shape(), matrix, by_head);
    }
    sum = additive(mask.ndim() == 2 ? mask : reshape(mask, scores), "attn_mask");
  }
  if (const Array& mask = masks.key_padding_mask; mask.defined()) {
    const Shape expected = batched ? Shape{scores[0], scores[3]} : Shape{scores[3]};
    if (mask.shape() != expected) {
      fail<ValueError>("MultiheadAttention: key_padding_mask has shape {}. It must be {}.",
                       mask.shape(), expected);
    }
    const Array padding = additive(reshape(mask, {scores[0], 1, 1, scores[3]}), "key_padding_mask");
    sum = sum.defined() ? sum + padding : padding;
  }
  return sum;
}

/// Lets every query see the `added` keys at the end, which the masks do not cover.
void admit_added_keys(AttentionOptions& options, const Shape& scores, int64_t added,
                      const Device& device) {
  Array& mask = options.attn_mask;
  if (std::exchange(options.is_causal, false)) {
    const Array later = additive(triu(ones({scores[2], scores[3]}, boolean, device), 1), "");
    mask = mask.defined() ? mask + later : later;
  }
  if (mask.defined()) mask = pad(mask, {0, added}, "constant");
}

AttentionResult attend(const Module& layer, const Trio& inputs, const AttentionMasks& masks,
                       bool batched, bool wants_weights) {
  const auto head_dim = layer.setting<int64_t>("head_dim");
  const auto [queries, keys, values] = project(layer, inputs);
  const Array query = split_heads(queries, head_dim);
  const Array key = split_heads(extended(layer, keys, layer.get("bias_k")), head_dim);
  const Array value = split_heads(extended(layer, values, layer.get("bias_v")), head_dim);

  const Shape scores = ops::resized(query.shape(), 3, keys.shape(1));
  AttentionOptions options{.attn_mask = combine(masks, scores, batched),
                           .is_causal = masks.is_causal,
                           .enable_gqa = key.shape(1) != query.shape(1),
                           .dropout_p = layer.training() ? layer.setting<double>("dropout") : 0};
  if (const int64_t added = key.shape(2) - keys.shape(1); added > 0) {
    admit_added_keys(options, scores, added, query.device());
  }
  if (!layer.setting<bool>("flash") || options.dropout_p > 0) {
    return attention_with_weights(query, key, value, options);
  }
  // The weights are lazy: they cost nothing on the device unless they are read.
  return {scaled_dot_product_attention(query, key, value, options),
          wants_weights ? attention_with_weights(query, key, value, options).weights : Array()};
}

}  // namespace

AttentionResult multi_head_attention(const Module& layer, const Array& query, const Array& key,
                                     const Array& value, const AttentionMasks& masks,
                                     AttentionWeights weights) {
  Trio inputs{query, key, value};
  check_inputs(layer, inputs);
  const bool batched = query.ndim() == 3;
  const bool swapped = batched && !layer.setting<bool>("batch_first");
  for (Array& x : inputs) x = swapped ? swapaxes(x, 0, 1) : batched ? x : expand_dims(x, 0);

  AttentionResult result = attend(layer, inputs, masks, batched, weights != AttentionWeights::none);
  const Array heads = join_heads(result.output);
  result.output = layer.child("out_proj")
                      ->forward(swapped   ? swapaxes(heads, 0, 1)
                                : batched ? heads
                                          : squeeze(heads, 0));
  if (weights == AttentionWeights::none) return {result.output, {}};
  if (weights == AttentionWeights::averaged) result.weights = mean(result.weights, 1);
  return {result.output, batched ? result.weights : squeeze(result.weights, 0)};
}

}  // namespace weft::nn
