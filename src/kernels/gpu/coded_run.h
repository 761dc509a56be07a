#pragma once

// Sums of products with quantised weights, at under three instructions a weight. One mask leaves
// two codes as the halves of a word, which read as subnormal f16, and those convert four times as
// fast as integers do. The scale and the offset are applied once, to a whole run's sum.

#include "kernels/gpu/expression.h"
#include "kernels/quantized.h"

namespace weft::kernels::gpu {

Value sum_in_pairs(std::span<const Value> values);

/// The weights whose codes are one load: 16 of 8 bits, or 32 of 4 bits.
class CodedRun {
 public:
  static constexpr uint32_t bytes = 16;

  /// The input that goes with a run, and its sum, which all columns share.
  struct Input {
    Values values;
    Value sum;
  };

  /// `at` is a run of `bytes` codes.
  CodedRun(const Expression& expression, const QuantizedWeights& weights, Point& at);

  Value add_products(const Input& input, Value sum) const;

 private:
  Values words_;
  Value scale_and_offset_;
};

}  // namespace weft::kernels::gpu
