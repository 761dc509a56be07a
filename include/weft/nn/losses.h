#pragma once

// Losses, as in torch.nn.functional. A `reduction` is "mean", "sum" or "none". The loss of 16-bit
// inputs is f32, since its sum may pass their range.

#include <cstdint>
#include <string>
#include <string_view>

#include "weft/array.h"

namespace weft::nn {

struct CrossEntropyOptions {
  Array weight = {};  ///< One for each class.
  int64_t ignore_index = -100;
  std::string reduction = "mean";
  double label_smoothing = 0;
};

/// `logits` is (batch, classes, any further axes), or (classes,). `target` holds class numbers and
/// lacks that axis, or holds probabilities and has the same shape.
Array cross_entropy(const Array& logits, const Array& target,
                    const CrossEntropyOptions& options = {});
/// The same from logarithms of probabilities, for class numbers.
Array nll_loss(const Array& log_probabilities, const Array& target, const Array& weight = {},
               int64_t ignore_index = -100, std::string_view reduction = "mean");

/// As in PyTorch, the logarithms stop at -100. A probability outside [0, 1] gives NaN.
Array binary_cross_entropy(const Array& probabilities, const Array& target,
                           const Array& weight = {}, std::string_view reduction = "mean");
Array binary_cross_entropy_with_logits(const Array& logits, const Array& target,
                                       const Array& weight = {},
                                       std::string_view reduction = "mean",
                                       const Array& pos_weight = {});

/// The shapes must be equal: (n, 1) against (n,) is far more often a slip than a wish.
Array mse_loss(const Array& x, const Array& target, std::string_view reduction = "mean");
Array l1_loss(const Array& x, const Array& target, std::string_view reduction = "mean");

}  // namespace weft::nn
