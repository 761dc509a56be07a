#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/json.h"
#include "models/weights.h"

namespace weft::models {

/// An architecture up to its last layer, which is linear and gives a logit for each label.
/// Its constructor reads the config, and refuses what it cannot follow.
class ClassifierNetwork {
 public:
  virtual ~ClassifierNetwork() = default;

  /// What transformers puts before the names of the weights.
  virtual std::string weight_prefix() const = 0;
  virtual std::string last_layer_name() const = 0;
  virtual int64_t feature_size() const = 0;

  /// Replaces the weights.
  virtual void load(const Weights& weights) = 0;

  /// The last layer's input, (batch, features). Only text has a `mask` and `types`.
  virtual Array features(const Array& inputs, const Array& mask, const Array& types) const = 0;
};

std::unique_ptr<ClassifierNetwork> make_resnet(const io::Json& config);
std::unique_ptr<ClassifierNetwork> make_vit(const io::Json& config);

/// Checks that `pixels` is (batch, channels, height, width), and gives it the type of `weight`.
Array conform_pixels(const Array& pixels, const Array& weight);

}  // namespace weft::models
