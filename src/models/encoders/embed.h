#pragma once

#include <string>
#include <vector>

#include "models/encoders/bert.h"
#include "models/encoders/sentence_modules.h"
#include "models/encoders/text_batches.h"
#include "weft/embed.h"

namespace weft::models {

/// What an `Embedder` holds. None of it waits for the device.
struct EmbeddingModel {
  /// Reads all but the weights.
  EmbeddingModel(io::ModelFiles& files, const LoadOptions& options);

  std::vector<WeightSet> weight_sets();

  /// Its rows are the embeddings. The model must outlive it.
  BatchRun embed(const std::vector<std::string>& texts, const EmbedOptions& options) const;

  Bert encoder;
  std::string architecture;
  Device device;
  DType dtype = f32;
  SentenceModules modules;
  TextBatcher batcher;
};

}  // namespace weft::models

struct weft::Embedder::State : models::EmbeddingModel {
  using EmbeddingModel::EmbeddingModel;
};
