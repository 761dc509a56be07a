#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.h"
#include "nn/dropout.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

constexpr std::string_view attention_name = "scaled_dot_product_attention";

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

/// The inputs of graph::Attention.
struct Inputs {
  Array queries;
  Array keys;
  Array values;
  Array key_length;
  Array mask;  ///< May be undefined.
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

Inputs arrange(const Array& query, const Array& key, const Array& value,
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

double scale_of(const Extents& sizes, const AttentionOptions& options) {
  return options.scale.value_or(1 / std::sqrt(std::max<int64_t>(sizes.size, 1)));
}

Array fused(const Inputs& in, const Extents& sizes, const AttentionOptions& options) {
  const graph::Attention attention{
      .scale = static_cast<float>(scale_of(sizes, options)),
      .causal = options.is_causal,
      .queries_are_newest = options.is_causal && options.key_length,
      .window = std::min(options.window.value_or(0), sizes.keys + sizes.queries)};
  const std::array inputs{in.queries, in.keys, in.values, in.key_length, in.mask};
  const Shape shape{sizes.batch.elements(), sizes.queries, sizes.kv_heads, sizes.group,
                    sizes.value_size};
  const Array result = ops::make(attention_name, attention, shape, in.queries.dtype(),
                                 std::span(inputs).first(in.mask.defined() ? 5 : 4));
  const Shape by_query =
      ops::joined(sizes.batch, {sizes.queries, sizes.kv_heads * sizes.group, sizes.value_size});
  return swapaxes(ops::reshaped(attention_name, result, by_query), -3, -2);
}

/// A softmax along the last axis in which a row of -inf gives zeros.
Array softmax_or_zeros(const Array& scores) {
  if (scores.size() == 0) return scores;
  const Array largest = max(scores, -1, true);
  const Array hidden = largest == -std::numeric_limits<double>::infinity();
  const Array weights = exp(scores - where(hidden, 0, largest));
  return weights / where(hidden, 1, sum(weights, -1, true));
}

/// The meaning of graph::Attention, for the cases that its kernels do not take.
AttentionResult decomposed(const Inputs& in, const Extents& sizes,
                           const AttentionOptions& options) {
  const Device device = in.queries.device();
  // Looking the length up among the possible ones has the device check its range.
  const Array possible = ops::iota(attention_name, {sizes.keys + 1}, device);
  const Array length = ops::take(attention_name, possible, in.key_length, 0, false);
  const Array key_place = ops::iota(attention_name, {sizes.keys}, device);
  const Array valid = key_place < length;

  Array visible = valid;
  if (options.is_causal) {
    Array query_place = ops::iota(attention_name, {sizes.queries, 1}, device);
    if (options.key_length) query_place = query_place + (length - sizes.queries);
    const Array age = query_place - key_place;
    visible = visible & (age >= 0) & (age < options.window.value_or(INT32_MAX));
  }
  Array scores =
      ops::matmul_transposed(attention_name, widen(in.queries), expand_dims(widen(in.keys), 2)) *
      scale_of(sizes, options);
  if (in.mask.defined() && in.mask.dtype() == boolean) {
    visible = visible & in.mask;
  } else if (in.mask.defined()) {
    scores = scores + in.mask;
  }
  scores = where(visible, scores, -std::numeric_limits<double>::infinity());
  const Array weights = dropout(softmax_or_zeros(scores), options.dropout_p);
  const Array values =
      options.key_length ? where(expand_dims(valid, 1), widen(in.values), 0) : widen(in.values);
  const auto for_caller = [&](const Array& x) {
    return ops::reshaped(attention_name, narrow_like(in.queries, x), sizes.outer(x.shape(-1)));
  };
  return {for_caller(matmul(weights, expand_dims(values, 2))), for_caller(weights)};
}

}  // namespace

Array scaled_dot_product_attention(const Array& query, const Array& key, const Array& value,
                                   const AttentionOptions& options) {
  const Extents sizes = check_sizes(query, key, value, options.enable_gqa);
  check_options(options);
  const Inputs in = arrange(query, key, value, options, sizes);
  const DType dtype = in.queries.dtype();
  const Shape shape = sizes.outer(sizes.value_size);
  if (sizes.keys == 0 || shape.elements() == 0) return zeros(shape, dtype, query.device());

  const bool has_kernel = dtype != f64 && options.dropout_p == 0 && sizes.size > 0 &&
                          std::max(sizes.size, sizes.value_size) <= graph::attention_max_size;
  if (!has_kernel) return decomposed(in, sizes, options).output;
  return ops::reshaped(attention_name, fused(in, sizes, options), shape);
}

AttentionResult attention_with_weights(const Array& query, const Array& key, const Array& value,
                                       const AttentionOptions& options) {
  const Extents sizes = check_sizes(query, key, value, options.enable_gqa);
  check_options(options);
  return decomposed(arrange(query, key, value, options, sizes), sizes, options);
}

}  // namespace weft::nn
