#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "nn/attention_formula.h"
#include "nn/dropout.h"
#include "nn/precision.h"
#include "ops/autocast.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

struct Extents {
  Shape batch;
  int64_t kv_heads = 0;
  int64_t group = 0;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t size = 0;
  int64_t value_size = 0;
  bool has_heads = true;

  /// A matrix for each query head, as the caller shapes it.
  Shape outer(int64_t columns) const {
    if (!has_heads) return {queries, columns};
    return ops::joined(batch, {kv_heads * group, queries, columns});
  }
  /// The same as graph::Attention shapes it.
  Shape grouped(int64_t columns) const {
    return {batch.elements(), kv_heads, group, queries, columns};
  }
};

int64_t heads(const Shape& shape) { return shape.size() > 2 ? shape[shape.size() - 3] : 1; }

Extents check_sizes(const Array& query, const Array& key, const Array& value, bool enable_gqa) {
  const auto require = [&](bool condition, std::string_view rule) {
    if (condition) return;
    fail<ValueError>("{}: query {}, key {} and value {} do not match: {}.", attention_name,
                     query.shape(), key.shape(), value.shape(), rule);
  };
  require(std::min({query.ndim(), key.ndim(), value.ndim()}) >= 2,
          "each must be (..., length, size)");
  require(query.shape(-1) == key.shape(-1), "query and key need the same last size");
  require(key.shape(-2) == value.shape(-2), "key and value need the same length");
  const auto kv_front =
      ops::try_broadcast(ops::leading(key.shape(), 2), ops::leading(value.shape(), 2));
  require(kv_front.has_value(), "the batch and head axes of key and value must broadcast");
  const auto batch = ops::try_broadcast(ops::leading(query.shape(), 3), ops::leading(*kv_front, 1));
  require(batch.has_value(), "the batch axes must broadcast");

  const int64_t kv_heads = kv_front->empty() ? 1 : kv_front->back();
  const int64_t query_heads = heads(query.shape()) == 1 ? kv_heads : heads(query.shape());
  const int64_t group = kv_heads == 0 ? 1 : query_heads / kv_heads;
  require(group * kv_heads == query_heads, "the query's heads must be a multiple of the key's");
  require(group == 1 || kv_heads == 1 || enable_gqa,
          "the numbers of heads differ; set enable_gqa to share the key's");
  return {.batch = *batch,
          .kv_heads = kv_heads,
          .group = group,
          .queries = query.shape(-2),
          .keys = key.shape(-2),
          .size = query.shape(-1),
          .value_size = value.shape(-1),
          .has_heads = query.ndim() > 2 || !kv_front->empty()};
}

void check_options(const AttentionOptions& options) {
  check_probability(attention_name, "dropout_p", options.dropout_p);
  if (!options.window) return;
  if (!options.is_causal) fail<ValueError>("{}: a window needs is_causal.", attention_name);
  if (*options.window < 1) {
    fail<ValueError>("{}: the window is {}, but must be at least 1.", attention_name,
                     *options.window);
  }
}

Array arrange_mask(const Array& mask, const Extents& sizes, DType dtype) {
  if (!mask.defined()) return {};
  const Shape scores = sizes.outer(sizes.keys);
  if (!ops::broadcasts_to(mask.shape(), scores)) {
    fail<ValueError>("{}: attn_mask of shape {} does not broadcast to the scores' shape {}.",
                     attention_name, mask.shape(), scores);
  }
  if (is_integer(mask.dtype())) {
    fail<TypeError>(
        "{}: attn_mask is {}. Give bools to choose keys, or floats to add to the scores.",
        attention_name, mask.dtype());
  }
  const bool as_it_is = mask.dtype() == boolean || mask.dtype() == dtype;
  const Array usable = as_it_is ? mask : astype(mask, ops::working_type(dtype));
  return ops::reshaped(attention_name, ops::broadcast(attention_name, usable, scores),
                       sizes.grouped(sizes.keys));
}

AttentionInputs arrange(const Array& query, const Array& key, const Array& value,
                        const AttentionOptions& options, const Extents& sizes) {
  const DType dtype = result_type(query.dtype(), result_type(key.dtype(), value.dtype()));
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: the inputs are {}, not floats. Convert them with astype.", attention_name,
                    dtype);
  }
  const Device device = query.device();
  const auto arranged = [&](const Array& x, const Shape& outer, const Shape& inner) {
    return ops::reshaped(attention_name, ops::conform(attention_name, x, outer, dtype, device),
                         inner);
  };
  const auto cached = [&](const Array& x) {
    const Shape head{sizes.kv_heads, sizes.keys, x.shape(-1)};
    return arranged(x, ops::joined(sizes.batch, head), ops::joined({sizes.batch.elements()}, head));
  };
  return {arranged(query, sizes.outer(sizes.size), sizes.grouped(sizes.size)), cached(key),
          cached(value),
          ops::run_time_index(attention_name, "key_length", options.key_length.value_or(sizes.keys),
                              sizes.keys, device),
          arrange_mask(options.attn_mask, sizes, dtype)};
}

AttentionRule rule_of(const Extents& sizes, const AttentionOptions& options) {
  return {.scale = options.scale.value_or(1 / std::sqrt(std::max<int64_t>(sizes.size, 1))),
          .causal = options.is_causal,
          .has_key_length = options.key_length.has_value(),
          .window = std::min(options.window.value_or(0), sizes.keys + sizes.queries),
          .dropout_p = options.dropout_p,
          .key = options.dropout_p > 0 ? random::next_key() : random::Key()};
}

Array fused(const AttentionInputs& in, const Extents& sizes, const AttentionRule& rule) {
  const graph::Attention attention{.scale = static_cast<float>(rule.scale),
                                   .causal = rule.causal,
                                   .queries_are_newest = rule.causal && rule.has_key_length,
                                   .window = rule.window};
  const std::array inputs{in.queries, in.keys, in.values, in.key_length, in.mask};
  const Shape shape{sizes.batch.elements(), sizes.queries, sizes.kv_heads, sizes.group,
                    sizes.value_size};
  const Array result = ops::make(attention_name, attention, shape, in.queries.dtype(),
                                 std::span(inputs).first(in.mask.defined() ? 5 : 4));
  const Shape by_query =
      ops::joined(sizes.batch, {sizes.queries, sizes.kv_heads * sizes.group, sizes.value_size});
  return swapaxes(ops::reshaped(attention_name, result, by_query), -3, -2);
}

}  // namespace

Array scaled_dot_product_attention(const Array& query, const Array& key, const Array& value,
                                   const AttentionOptions& options) {
  const Extents sizes = check_sizes(query, key, value, options.enable_gqa);
  check_options(options);
  const AttentionInputs in =
      arrange(ops::autocast(query), ops::autocast(key), ops::autocast(value), options, sizes);
  const DType dtype = in.queries.dtype();
  const Shape shape = sizes.outer(sizes.value_size);
  if (sizes.keys == 0 || shape.elements() == 0) return zeros(shape, dtype, query.device());

  const bool has_kernel = dtype != f64 && options.dropout_p == 0 && sizes.size > 0 &&
                          std::max(sizes.size, sizes.value_size) <= graph::attention_max_size;
  const AttentionRule rule = rule_of(sizes, options);
  const Array result = ops::reshaped(
      attention_name, has_kernel ? fused(in, sizes, rule) : attend_in_blocks(in, rule), shape);
  return ops::with_gradient(attention_name,
                            {in.queries, in.keys, in.values, in.key_length, in.mask}, result,
                            attention_gradients(rule));
}

AttentionResult attention_with_weights(const Array& query, const Array& key, const Array& value,
                                       const AttentionOptions& options) {
  const Extents sizes = check_sizes(query, key, value, options.enable_gqa);
  check_options(options);
  const auto [output, weights] = attend_at_once(
      arrange(ops::autocast(query), ops::autocast(key), ops::autocast(value), options, sizes),
      rule_of(sizes, options));
  return {ops::reshaped(attention_name, output, sizes.outer(sizes.value_size)),
          ops::reshaped(attention_name, weights, sizes.outer(sizes.keys))};
}

}  // namespace weft::nn
