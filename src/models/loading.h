#pragma once

// The steps of loading that every kind of model shares. A model is first read from its configs,
// with no weights. Each of its `WeightSet`s is then surveyed, and uploaded or streamed.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/model_files.h"
#include "models/weights.h"
#include "weft/loading.h"

namespace weft::models {

struct Loaded {
  DType dtype = f32;
  uint64_t bytes = 0;
  std::optional<Quantization> quantization;
};

/// The weights of one checkpoint, and how a model takes them in.
struct WeightSet {
  /// A small module's own file, which is loaded in f32. Otherwise, the model's checkpoint.
  std::optional<std::string> file = {};
  std::string prefix;
  /// Called twice: with stand-ins, and then with the weights.
  std::function<void(const Weights&)> load;
  std::function<void(const Loaded&)> on_loaded = [](const Loaded&) {};

  io::Checkpoint open(io::ModelFiles& files) const;
  /// The model's options, as they apply to these weights.
  LoadOptions adjust(LoadOptions options) const;
};

struct WantedTensor {
  io::StoredTensor stored;
  std::optional<DType> dtype;  ///< The model's by default.
};

struct WeightSurvey {
  Loaded weights;
  /// In the order that the model asks for them, and without those that it quantises itself.
  std::vector<WantedTensor> tensors;
};

void check_dtype(DType dtype, const Device& device);

/// Checks every name and shape, and that the weights fit, before any is uploaded.
WeightSurvey survey_weights(const io::Checkpoint& checkpoint, const WeightSet& set,
                            const LoadOptions& options);

}  // namespace weft::models
