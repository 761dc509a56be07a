#pragma once

// The functions of weft/nn.h on host tensors, each as its textbook formula.

#include <cstdint>
#include <optional>
#include <string_view>

#include "diagnostics/testing/arithmetic.h"

namespace weft::testing::reference {

using OptionalTensor = std::optional<Tensor>;

Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor gelu(const Tensor& x, std::string_view approximate = "none");
Tensor softmax(const Tensor& x, int dim);
Tensor log_softmax(const Tensor& x, int dim);
Tensor linear(const Tensor& x, const Tensor& weight, const OptionalTensor& bias = {});
Tensor embedding(const Tensor& indices, const Tensor& weight);
Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const OptionalTensor& weight = {},
                  const OptionalTensor& bias = {}, double eps = 1e-5);
Tensor rms_norm(const Tensor& x, const Shape& normalized_shape, const OptionalTensor& weight = {},
                std::optional<double> eps = {});
Tensor rotary_table(const Tensor& angles);
Tensor rotary_embedding(const Tensor& x, const Tensor& table);

struct Attention {
  OptionalTensor mask;
  bool is_causal = false;
  std::optional<double> scale;
  std::optional<int64_t> key_length;
  std::optional<int64_t> window;
};
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const Attention& options = {});

}  // namespace weft::testing::reference
