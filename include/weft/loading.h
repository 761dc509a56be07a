#pragma once

// How a published model is loaded, whatever its kind.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "weft/device.h"
#include "weft/dtype.h"

namespace weft {

struct LoadProgress {
  enum class Stage : uint8_t { downloading, loading };
  Stage stage = Stage::downloading;
  std::string_view file;  ///< What is being downloaded; empty while loading.
  uint64_t done = 0;      ///< Bytes.
  uint64_t total = 0;     ///< 0 while the size is unknown.
};

/// Weights in fewer bits; see docs/quantize.md.
enum class Quantization : uint8_t { int8, int4 };
std::string_view to_string(Quantization quantization);
/// Reads "int8" and "int4".
Quantization parse_quantization(std::string_view name);

struct LoadOptions {
  Device device = {};
  /// f32, f16 or bf16. By default, the type that the checkpoint is stored in.
  std::optional<DType> dtype = {};
  /// A branch, tag or commit on the hub.
  std::string revision = "main";
  /// Without its tokenizer, a model takes and gives only ids, and needs no `tokenizer.json`.
  bool load_tokenizer = true;
  /// Returning false throws `Cancelled`.
  std::function<bool(const LoadProgress&)> on_progress = {};
  /// For transformers. One that was saved quantised loads as it is.
  std::optional<Quantization> quantize = {};
};

}  // namespace weft
