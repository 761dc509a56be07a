#pragma once

// The steps of `from_pretrained` that every kind of model shares.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "models/weights.h"
#include "weft/hub.h"
#include "weft/loading.h"

namespace weft::models {

/// Checks the options, and sends the downloads' progress to them. They must outlive the result.
hub::Repository open_repository(std::string_view model, const LoadOptions& options);

struct Loaded {
  DType dtype = f32;
  uint64_t bytes = 0;
  std::optional<Quantization> quantization;
};

/// Calls `load` twice: with stand-ins, which checks every name and shape and that the weights fit
/// before any is uploaded, and then with the weights. `tensors`, if given, gets what a file of
/// the model would hold.
Loaded load_weights(const io::Checkpoint& checkpoint, const std::string& prefix,
                    const LoadOptions& options, const std::function<void(const Weights&)>& load,
                    NamedArrays* tensors = nullptr);

}  // namespace weft::models
