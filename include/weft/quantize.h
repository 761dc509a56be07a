#pragma once

#include <filesystem>
#include <string_view>

#include "weft/language_model.h"

namespace weft {

/// Loads a language model with `options.quantize`, and saves it in `folder` with its config and
/// tokenizer, for `from_pretrained` to load as it is. The folder must be new or empty, and it
/// appears whole or not at all. The result describes the saved model.
ModelInfo quantize(std::string_view model, const std::filesystem::path& folder,
                   const LoadOptions& options);

}  // namespace weft
