#pragma once

// Reading a config.json as transformers does.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format.h"
#include "io/json.h"
#include "io/resample.h"
#include "weft/array.h"
#include "weft/language_model.h"

namespace weft::models {

// Limits on the sizes that take memory before any weight has been checked against them.
inline constexpr int64_t max_layers = 65536;
inline constexpr int64_t max_labels = 1 << 20;
/// Of the image that a model takes.
inline constexpr int64_t max_input_side = 4096;

/// Whether the key is there, even as null: for some keys, null and absent mean different things.
bool mentions(const io::Json& config, std::string_view key);

/// A positive integer; `fallback` when the key is absent or null.
int64_t read_size(const io::Json& config, std::string_view key, int64_t fallback,
                  int64_t most = INT32_MAX);

/// A list of at least one positive integer.
std::vector<int64_t> read_sizes(const io::Json& config, std::string_view key,
                                std::vector<int64_t> fallback);

/// One number for a square, a list of two, or an object with "height" and "width".
io::ImageSize read_image_size(const io::Json& config, std::string_view key, int64_t fallback);

/// A positive, finite number. With no `fallback`, the key must be there.
double read_positive(const io::Json& config, std::string_view key,
                     std::optional<double> fallback = {});

using Activation = Array (*)(const Array&);
Activation read_activation(const io::Json& config, std::string_view key, std::string_view fallback);

/// Refuses a setting that is there and is not `supported`.
template <class T>
void require_setting(const io::Json& config, std::string_view key, T supported) {
  if (const T value = config.get<T>(key, supported); value != supported) {
    config[key].reject(weft::format("is {}, which is not supported", value));
  }
}

/// The row of `table` with the config's `model_type`.
template <class Table>
const auto& find_architecture(const io::Json& config, const Table& table) {
  const auto model_type = config.get<std::string_view>("model_type");
  std::vector<std::string> supported;
  for (const auto& row : table) {
    if (row.model_type == model_type) return row;
    supported.emplace_back(row.model_type);
  }
  config["model_type"].reject(
      weft::format("is \"{}\", an unsupported architecture for this task. Weft supports {}",
                   model_type, join(supported)));
}

void refuse_quantized(const io::Json& config);

/// Refuses the settings that Weft follows in no language model.
void refuse_unsupported(const io::Json& config);

/// Fills in the special tokens and the recommended sampling. `generation` is
/// generation_config.json, or `config` again when the model has none.
void read_generation_settings(const io::Json& config, const io::Json& generation, ModelInfo& info);

}  // namespace weft::models
