#include "nn/attention_formula.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "nn/dropout.h"
#include "nn/precision.h"
#include "ops/nodes.h"
#include "ops/padding.h"
#include "weft/autograd.h"

namespace weft::nn {
namespace {

constexpr int query_axis = 3;
constexpr int key_axis = 2;

/// A softmax along the last axis in which a row of -inf gives zeros.
Array softmax_or_zeros(const Array& scores) {
  if (scores.size() == 0) return scores;
  const Array largest = stop_gradient(max(scores, -1, true));
  const Array hidden = largest == -std::numeric_limits<double>::infinity();
  const Array weights = exp(scores - where(hidden, 0, largest));
  return weights / where(hidden, 1, sum(weights, -1, true));
}

/// `a` times the transpose of `b`, in the working type.
Array wide_product(const Array& a, const Array& b) {
  return ops::matmul_transposed(attention_name, a, b, ops::working_type(a.dtype()));
}

/// A run of queries, with the keys up to the last that one of them sees.
class QueryBlock {
 public:
  QueryBlock(const AttentionInputs& in, const AttentionRule& rule, int64_t first, int64_t count)
      : in_(in), rule_(rule), first_(first), count_(count), keys_(in.keys.shape(key_axis)) {
    const bool is_last = first + count == in.queries.shape(query_axis);
    if (rule.causal && !rule.has_key_length && !is_last) keys_ = std::min(keys_, first + count);
  }

  Array of_queries(const Array& x) const { return slice(x, query_axis, first_, first_ + count_); }

  /// With an axis for the group. What lies past the key length may be anything, NaN included.
  Array of_keys(const Array& x) const {
    const Array own = slice(x, key_axis, 0, keys_);
    return expand_dims(rule_.has_key_length ? where(expand_dims(is_valid(), 1), own, 0) : own, 2);
  }

  /// In the working type, before dropout.
  Array weights() const {
    Array scores = wide_product(of_queries(in_.queries), of_keys(in_.keys)) * rule_.scale;
    Array visible = is_visible();
    if (in_.mask.defined()) {
      const Array mask = slice(of_queries(in_.mask), -1, 0, keys_);
      if (mask.dtype() == boolean) {
        visible = visible & mask;
      } else {
        scores = scores + mask;
      }
    }
    return softmax_or_zeros(where(visible, scores, -std::numeric_limits<double>::infinity()));
  }

  /// The same mask in every call.
  Array dropped(const Array& x) const {
    return dropout_with_key(x, rule_.dropout_p,
                            first_ == 0 ? rule_.key : random::fold_in(rule_.key, first_));
  }

 private:
  Array length() const {
    // Looking the length up among the possible ones has the device check its range.
    const Array possible =
        ops::iota(attention_name, {in_.keys.shape(key_axis) + 1}, in_.keys.device());
    return ops::take(attention_name, possible, in_.key_length, 0, false);
  }

  Array key_places() const { return ops::iota(attention_name, {keys_}, in_.keys.device()); }
  Array is_valid() const { return key_places() < length(); }

  Array is_visible() const {
    const Device device = in_.keys.device();
    Array visible = rule_.has_key_length ? is_valid() : ones({}, boolean, device);
    if (!rule_.causal) return visible;
    Array place = ops::iota(attention_name, {count_, 1}, device) + first_;
    if (rule_.has_key_length) place = place + (length() - in_.queries.shape(query_axis));
    const Array age = place - key_places();
    return visible & (age >= 0) & (age < (rule_.window == 0 ? INT32_MAX : rule_.window));
  }

  const AttentionInputs& in_;
  const AttentionRule& rule_;
  int64_t first_;
  int64_t count_;
  int64_t keys_;
};

std::vector<QueryBlock> query_blocks(const AttentionInputs& in, const AttentionRule& rule) {
  // Enough scores to fill a large GPU, in rows enough for a matmul's tiles.
  constexpr uint64_t most_scores = 1 << 24;
  const int64_t heads = ops::leading(in.queries.shape(), 2).elements();
  const uint64_t fitting = most_scores / std::max<int64_t>(heads * in.keys.shape(key_axis), 1);
  const auto rows = static_cast<int64_t>(std::clamp<uint64_t>(std::bit_floor(fitting), 64, 512));
  const int64_t queries = in.queries.shape(query_axis);
  std::vector<QueryBlock> blocks;
  for (int64_t first = 0; first < queries; first += rows) {
    blocks.emplace_back(in, rule, first, std::min(rows, queries - first));
  }
  return blocks;
}

/// Zeros after `x` along `axis`, up to `length`.
Array lengthened(const Array& x, size_t axis, int64_t length) {
  const Shape none = Shape::filled(x.shape().size(), 0);
  return ops::padded(attention_name, x, none, ops::resized(none, axis, length - x.shape()[axis]));
}

/// A sum over the queries, for each key, that grows block by block.
class KeySum {
 public:
  /// Adds the transpose of `scores` times `rows`, over the whole group.
  void add(const Array& scores, const Array& rows, bool is_last) {
    const auto columns = [](const Array& x) { return matrix_transpose(flatten(x, 2, query_axis)); };
    Array sum = wide_product(columns(scores), columns(rows));
    if (total_.defined()) sum = sum + lengthened(total_, key_axis, sum.shape(key_axis));
    total_ = is_last ? sum : ops::stored(attention_name, sum);
  }

  const Array& total() const { return total_; }

 private:
  Array total_;
};

}  // namespace

AttentionResult attend_at_once(const AttentionInputs& in, const AttentionRule& rule) {
  const QueryBlock all(in, rule, 0, in.queries.shape(query_axis));
  const Array weights = all.dropped(all.weights());
  return {narrow_like(in.queries, matmul(weights, widen(all.of_keys(in.values)))),
          narrow_like(in.queries, weights)};
}

Array attend_in_blocks(const AttentionInputs& in, const AttentionRule& rule) {
  std::vector<Array> parts;
  for (const QueryBlock& block : query_blocks(in, rule)) {
    const Array weights = block.dropped(block.weights());
    const Array part = matmul(weights, widen(block.of_keys(in.values)));
    parts.push_back(ops::stored(attention_name, narrow_like(in.queries, part)));
  }
  return concat(parts, query_axis);
}

ops::GradientRule attention_gradients(const AttentionRule& rule) {
  return [rule](const ops::Backward& pass) {
    const std::span<const Array> x = pass.inputs;
    const AttentionInputs in{x[0], x[1], x[2], x[3], x[4]};
    const Shape grouped = ops::resized(in.queries.shape(), 4, in.values.shape(-1));
    const Array gradient = reshape(pass.gradient(), grouped);
    // For each query, the sum of its weights times their gradients.
    const Array expected = sum(widen(gradient) * widen(reshape(pass.output(), grouped)), -1, true);

    std::vector<Array> of_queries;
    std::vector<Array> of_mask;
    KeySum of_keys;
    KeySum of_values;
    const std::vector<QueryBlock> blocks = query_blocks(in, rule);
    for (const QueryBlock& block : blocks) {
      const bool is_last = &block == &blocks.back();
      const Array own = block.of_queries(gradient);
      const Array weights = narrow_like(own, block.weights());
      const Array of_weights = block.dropped(wide_product(own, block.of_keys(in.values)));
      const Array of_scores =
          narrow_like(own, widen(weights) * (of_weights - block.of_queries(expected)));

      of_values.add(block.dropped(weights), own, is_last);
      of_keys.add(of_scores, block.of_queries(in.queries), is_last);
      const Array part =
          wide_product(of_scores, matrix_transpose(block.of_keys(in.keys))) * rule.scale;
      of_queries.push_back(is_last ? narrow_like(own, part)
                                   : ops::stored(attention_name, narrow_like(own, part)));
      if (pass.wanted[4]) of_mask.push_back(lengthened(of_scores, 4, in.keys.shape(key_axis)));
      ops::end_stage();
    }
    return std::vector{concat(of_queries, query_axis), of_keys.total() * rule.scale,
                       of_values.total(), Array(),
                       pass.wanted[4] ? concat(of_mask, query_axis) : Array()};
  };
}

}  // namespace weft::nn
