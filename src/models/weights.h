#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "io/safetensors.h"
#include "weft/array.h"

namespace weft::models {

struct Embeddings {
  Array input;
  Array output;
};

/// A checkpoint as a model asks for it: by name, and with the shape that the config implies.
class Weights {
 public:
  /// Makes the array for a tensor that has passed the checks.
  using Source = std::function<Array(const std::string& name, const io::StoredTensor&)>;

  /// Names may be stored with or without `prefix`, as in "model.".
  Weights(const io::Checkpoint& checkpoint, std::string prefix, Source source)
      : checkpoint_(checkpoint), prefix_(std::move(prefix)), source_(std::move(source)) {}

  Array get(const std::string& name, const Shape& shape) const;

  /// The table `name` and the output layer. When they are `tied`, either may stand for both.
  Embeddings embeddings(const std::string& name, const Shape& shape, bool tied) const;

 private:
  std::string stored_name(const std::string& name) const;
  bool same_values(const std::string& first, const std::string& second) const;

  const io::Checkpoint& checkpoint_;
  std::string prefix_;
  Source source_;
};

/// Copies a floating-point tensor to the device as `dtype`. It is converted on the host, so the
/// device never holds both types.
Array upload(const io::StoredTensor& tensor, DType dtype, const Device& device);

}  // namespace weft::models
