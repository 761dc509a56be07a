#pragma once

// Stopping a training run, and resuming it. docs/training.md describes the file.

#include <filesystem>
#include <optional>
#include <vector>

#include "weft/optim.h"
#include "weft/safetensors.h"

namespace weft::optim {

/// What a checkpoint holds, besides the process's random state.
struct Training {
  const nn::Module& model;
  std::vector<Optimizer> optimizers = {};  ///< Their parameters must be the model's.
  std::optional<LossScaler> scaler = {};
};

/// Writes one safetensors file. A failure or a kill leaves the old file as it was.
void save_checkpoint(const std::filesystem::path& path, const Training& training,
                     const Metadata& metadata = {});

/// Restores each part of `training` and the random state, and gives the metadata. If the file lacks
/// a part or does not fit it, it raises and changes nothing. What `training` lacks is passed over.
Metadata load_checkpoint(const std::filesystem::path& path, const Training& training);

}  // namespace weft::optim
