#pragma once

// Neural-network functions, with the names, argument order and defaults of torch.nn.functional.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/nn/sizes.h"
#include "weft/ops.h"

namespace weft::nn {

/// `nn::functional::relu` is `nn::relu`.
namespace functional = nn;

// Activations

using weft::tanh;
Array relu(const Array& x);
Array relu6(const Array& x);
Array leaky_relu(const Array& x, double negative_slope = 0.01);
Array elu(const Array& x, double alpha = 1);
/// `approximate` is "none" or "tanh".
Array gelu(const Array& x, std::string_view approximate = "none");
Array sigmoid(const Array& x);
Array silu(const Array& x);
Array softplus(const Array& x, double beta = 1, double threshold = 20);
Array mish(const Array& x);
Array hardtanh(const Array& x, double min_val = -1, double max_val = 1);
Array hardsigmoid(const Array& x);
Array hardswish(const Array& x);
/// With no `dim`, PyTorch's old choice: axis 0 of an array of 0, 1 or 3 axes, and else axis 1.
Array softmax(const Array& x, std::optional<int> dim = {});
Array log_softmax(const Array& x, std::optional<int> dim = {});

// Products, lookups and shapes

/// `weight` is (out, in). An undefined `bias` is left out.
Array linear(const Array& x, const Array& weight, const Array& bias = {});
/// Unlike in `take`, a negative index is an error. The row `padding_idx` takes no gradient.
Array embedding(const Array& indices, const Array& weight, std::optional<int64_t> padding_idx = {});
/// What `max_norm` does in PyTorch: `weight`, with the rows at `indices` scaled down to that norm.
Array embedding_renorm(const Array& indices, const Array& weight, double max_norm,
                       double norm_type = 2);
/// The result is i64. With `num_classes` -1, the indices are read, to find the largest.
Array one_hot(const Array& indices, int64_t num_classes = -1);

/// Zeroes each element with probability `p`, and divides the others by 1 - p. It draws one key from
/// the process's sequence, which `random::seed` restarts.
Array dropout(const Array& x, double p = 0.5, bool training = true);
/// Joins the axes from `start_dim` to `end_dim` into one.
Array flatten(const Array& x, int start_dim = 0, int end_dim = -1);
/// `widths` is (before, after) for the last axis, then for the one before it, and so on. A negative
/// width cuts entries off. `mode` is "constant", "reflect", "replicate" or "circular".
Array pad(const Array& x, const std::vector<int64_t>& widths, std::string_view mode = "constant",
          std::optional<Scalar> value = {});

struct InterpolateOptions {
  /// Give one of these two, with one number, or one for each spatial axis.
  std::optional<Sizes> size = {};
  std::vector<double> scale_factor = {};
  /// "nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic" or "area".
  std::string mode = "nearest";
  std::optional<bool> align_corners = {};
  bool recompute_scale_factor = false;
  bool antialias = false;
};

/// Resizes `x`, which is (batch, channels, one to three spatial axes).
Array interpolate(const Array& x, const InterpolateOptions& options);

// Norms. An undefined `weight` or `bias` is left out.

/// `x` over its `p`-norm along `dim`, or over `eps` if that is larger.
Array normalize(const Array& x, double p = 2, const Axes& dim = 1, double eps = 1e-12);
Array layer_norm(const Array& x, const Shape& normalized_shape, const Array& weight = {},
                 const Array& bias = {}, double eps = 1e-5);
/// With no `eps`, the machine epsilon of the type that `x` is computed in.
Array rms_norm(const Array& x, const Shape& normalized_shape, const Array& weight = {},
               std::optional<double> eps = {});

// These take (batch, channels, any further axes), and parameters of shape (channels,).

Array group_norm(const Array& x, int64_t num_groups, const Array& weight = {},
                 const Array& bias = {}, double eps = 1e-5);
/// Evaluation: normalises by the running statistics.
Array batch_norm(const Array& x, const Array& running_mean, const Array& running_var,
                 const Array& weight = {}, const Array& bias = {}, double eps = 1e-5);
/// Normalises each channel of each sample by its own statistics. For running ones, use
/// `batch_norm`.
Array instance_norm(const Array& x, const Array& weight = {}, const Array& bias = {},
                    double eps = 1e-5);

/// A norm's output, and the running statistics after it, which are undefined if none were given.
struct NormStep {
  Array output;
  Array running_mean;
  Array running_var;
};

/// Training: normalises by the statistics of `x`, and moves the running ones, which may both be
/// undefined, towards its mean and unbiased variance. `momentum` may be an array of shape ().
NormStep batch_norm_training(const Array& x, const Array& running_mean, const Array& running_var,
                             const Array& weight = {}, const Array& bias = {},
                             const Operand& momentum = 0.1, double eps = 1e-5);
NormStep instance_norm_training(const Array& x, const Array& running_mean, const Array& running_var,
                                const Array& weight = {}, const Array& bias = {},
                                const Operand& momentum = 0.1, double eps = 1e-5);

// Attention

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
  /// The `dropout` of the attention weights. Above 0, it runs in blocks of queries, not fused.
  double dropout_p = 0;
};

/// `query` is (..., heads, queries, size); `key` and `value` are (..., heads, keys, size).
Array scaled_dot_product_attention(const Array& query, const Array& key, const Array& value,
                                   const AttentionOptions& options = {});

struct AttentionResult {
  Array output;
  Array weights;  ///< (..., heads, queries, keys), after dropout.
};

/// The same by the plain formula, with no flash-attention kernel: it stores the weights.
AttentionResult attention_with_weights(const Array& query, const Array& key, const Array& value,
                                       const AttentionOptions& options = {});

}  // namespace weft::nn
