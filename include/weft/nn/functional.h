#pragma once

// Neural-network functions, with the names, argument order and defaults of torch.nn.functional.

#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/ops.h"

namespace weft::nn {

/// `nn::functional::relu` is `nn::relu`.
namespace functional = nn;

Array relu(const Array& x);
Array sigmoid(const Array& x);
Array silu(const Array& x);
/// `approximate` is "none" or "tanh".
Array gelu(const Array& x, std::string_view approximate = "none");
Array softmax(const Array& x, int dim);
Array log_softmax(const Array& x, int dim);

/// `weight` is (out, in). An undefined `bias` is left out.
Array linear(const Array& x, const Array& weight, const Array& bias = {});
/// Unlike in `take`, a negative index is an error.
Array embedding(const Array& indices, const Array& weight);

Array layer_norm(const Array& x, const Shape& normalized_shape, const Array& weight = {},
                 const Array& bias = {}, double eps = 1e-5);
/// With no `eps`, the machine epsilon of the type that `x` is computed in.
Array rms_norm(const Array& x, const Shape& normalized_shape, const Array& weight = {},
               std::optional<double> eps = {});

/// The rotations of rotary position embedding for `angles` of shape (..., length, head size / 2).
/// Make them once and give them to every layer. They are f32, or f64 for f64 angles.
Array rotary_table(const Array& angles);
/// Rotates each pair (i, i + head size / 2) of `x`, which is (..., length, head size).
Array rotary_embedding(const Array& x, const Array& table);

struct AttentionOptions {
  /// Broadcasts to (..., heads, queries, keys). A bool mask is true where a query may attend; any
  /// other is added to the scores. A query that may attend to nothing gives zeros.
  Array attn_mask = {};
  /// Query i sees the keys up to i, as in PyTorch. With `key_length`, the queries are the newest
  /// keys instead: query i sees those up to `key_length - queries + i`.
  bool is_causal = false;
  /// 1 / sqrt(head size) by default.
  std::optional<double> scale = {};
  /// Lets several query heads share one head of keys and values.
  bool enable_gqa = false;
  /// How many keys are valid, for a cache with room to grow: a number or an array of one integer.
  std::optional<Operand> key_length = {};
  /// With `is_causal`, a query sees only this many keys, its own included.
  std::optional<int64_t> window = {};
};

/// `query` is (..., heads, queries, size); `key` and `value` are (..., heads, keys, size).
Array scaled_dot_product_attention(const Array& query, const Array& key, const Array& value,
                                   const AttentionOptions& options = {});

}  // namespace weft::nn
