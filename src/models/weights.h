#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/safetensors.h"
#include "models/matrix.h"
#include "models/quantized_file.h"

namespace weft::models {

struct Embeddings {
  Matrix input;
  Matrix output;
};

struct Linear {
  Matrix weight;
  Array bias;

  Array operator()(const Array& x) const { return nn::linear(x, weight.values(), bias); }
};

/// A norm's or a projection's parameters.
struct Affine {
  Array weight, bias;
};

/// A checkpoint as a model asks for it: by name, and with the shape that the config implies.
class Weights {
 public:
  /// Makes the arrays for tensors that have passed the checks.
  class Source {
   public:
    virtual ~Source() = default;
    /// As `dtype`, or else in the model's type.
    virtual Array load(const std::string& name, const io::StoredTensor& tensor,
                       std::optional<DType> dtype) = 0;
    virtual Matrix load_matrix(const std::string& name, const io::StoredTensor& tensor,
                               const MatrixTraits& traits) = 0;
    virtual Matrix load_quantized(const std::string& name, const StoredQuantized& stored) = 0;
    virtual Array store(const Array& derived, std::optional<DType> dtype) = 0;
  };

  /// Names may be stored with or without `prefix`, as in "model.".
  Weights(const io::Checkpoint& checkpoint, std::string prefix, Source& source)
      : checkpoint_(checkpoint), prefix_(std::move(prefix)), source_(source) {}

  bool contains(const std::string& name) const { return holds(stored_name(name)); }

  /// In the model's type, unless `dtype` is given.
  Array get(const std::string& name, const Shape& shape, std::optional<DType> dtype = {}) const;

  /// A matrix that may be quantised, whose `shape` is (out, in).
  Matrix matrix(const std::string& name, const Shape& shape, const MatrixTraits& traits) const;

  /// `name`.weight of this shape, and `name`.bias with one value for each entry of `bias_axis`.
  Affine affine(const std::string& name, const Shape& shape, size_t bias_axis = 0) const;

  /// Computes a function of weights now, so that no forward pass does. Its type is as for `get`.
  Array store(const Array& derived, std::optional<DType> dtype = {}) const {
    return source_.store(derived, dtype);
  }

  /// The table `name` and the output layer. When they are `tied`, either may stand for both.
  /// `gain` is that of the norm before the output layer.
  Embeddings embeddings(const std::string& name, const Shape& shape, bool tied,
                        const Array& gain) const;

 private:
  bool holds(const std::string& stored) const;
  io::StoredTensor checked(const std::string& stored, const Shape& shape) const;
  std::string stored_name(const std::string& name) const;
  bool same_values(const std::string& first, const std::string& second) const;

  const io::Checkpoint& checkpoint_;
  std::string prefix_;
  Source& source_;
};

/// `derived` as `dtype`, with its work queued.
Array evaluated_as(const Array& derived, DType dtype);

/// Throws `ValueError` unless the argument `name` is on the device that holds the weights.
void require_device(std::string_view operation, std::string_view name, const Array& argument,
                    const Device& device);

}  // namespace weft::models
