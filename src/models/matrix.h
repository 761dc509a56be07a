#pragma once

#include <optional>
#include <utility>

#include "ops/quantized.h"
#include "weft/nn/functional.h"

namespace weft::models {

/// A weight of shape (out, in), which may be quantised.
class Matrix {
 public:
  Matrix() = default;
  explicit Matrix(Array plain) : plain_(std::move(plain)) {}
  Matrix(ops::QuantizedMatrix quantized, DType dtype)
      : quantized_(std::move(quantized)), dtype_(dtype) {}

  bool is_quantized() const { return quantized_.has_value(); }

  /// For one use: quantised values are lazy, and would be stored if they were held.
  Array values() const { return quantized_ ? quantized_->values(dtype_) : plain_; }

  Array rows(const Array& indices) const {
    return quantized_ ? quantized_->rows(indices, dtype_) : nn::embedding(indices, plain_);
  }

 private:
  Array plain_;
  std::optional<ops::QuantizedMatrix> quantized_;
  DType dtype_ = f32;
};

/// What a model knows of a matrix, beside its shape.
struct MatrixTraits {
  /// How large each entry of its input tends to be, such as the gain of the norm before it. Errors
  /// in that column count as much more.
  Array input_gain = {};
  bool is_sensitive = false;   ///< It keeps 8 bits where others get 4.
  bool is_transposed = false;  ///< Unless it is quantised, it is stored as (in, out).
};

inline Matrix plain_matrix(const Array& stored, const MatrixTraits& traits) {
  return Matrix(traits.is_transposed ? matrix_transpose(stored) : stored);
}

}  // namespace weft::models
