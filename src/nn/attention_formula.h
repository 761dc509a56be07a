#pragma once

// The meaning of graph::Attention in array functions: for the cases that its kernels do not take,
// and for its gradients. Taking a block of queries at a time keeps memory linear in the length.

#include <string_view>

#include "ops/gradient.h"
#include "weft/nn/functional.h"
#include "weft/random.h"

namespace weft::nn {

inline constexpr std::string_view attention_name = "scaled_dot_product_attention";

/// The inputs of graph::Attention.
struct AttentionInputs {
  Array queries;
  Array keys;
  Array values;
  Array key_length;
  Array mask;  ///< May be undefined.
};

struct AttentionRule {
  double scale = 1;
  bool causal = false;
  bool has_key_length = false;
  int64_t window = 0;  ///< 0 for none.
  double dropout_p = 0;
  random::Key key;  ///< Of the dropout, whose mask the gradients draw again.
};

/// Results are (batch, kv heads, group, queries, ...).
AttentionResult attend_at_once(const AttentionInputs& in, const AttentionRule& rule);
Array attend_in_blocks(const AttentionInputs& in, const AttentionRule& rule);

/// For the five inputs, in their order.
ops::GradientRule attention_gradients(const AttentionRule& rule);

}  // namespace weft::nn
