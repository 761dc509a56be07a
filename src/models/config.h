#pragma once

// Reading a config.json as transformers does.

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/json.h"
#include "weft/array.h"
#include "weft/language_model.h"

namespace weft::models {

/// Whether the key is there, even as null: for some keys, null and absent mean different things.
bool mentions(const io::Json& config, std::string_view key);

/// A positive integer; `fallback` when the key is absent or null.
int64_t read_size(const io::Json& config, std::string_view key, int64_t fallback);

/// A positive, finite number. With no `fallback`, the key must be there.
double read_positive(const io::Json& config, std::string_view key,
                     std::optional<double> fallback = {});

using Activation = Array (*)(const Array&);
Activation read_activation(const io::Json& config, std::string_view key, std::string_view fallback);

/// Refuses the settings that Weft follows in no architecture.
void refuse_unsupported(const io::Json& config);

/// Fills in the special tokens and the recommended sampling. `generation` is
/// generation_config.json, or `config` again when the model has none.
void read_generation_settings(const io::Json& config, const io::Json& generation, ModelInfo& info);

}  // namespace weft::models
