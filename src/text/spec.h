#pragma once

// What the parts of tokenizer.json have in common.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/model_files.h"

namespace weft::text {

/// Refuses a string setting, such as a step's "type", by name.
[[noreturn]] void reject_unsupported(const io::Json& value, std::string_view supported);

/// A text file, which must be UTF-8.
std::string read_text(io::ModelFiles& files, std::string_view name);

/// "BPE", say. Early files name no type, so theirs is told by their keys.
std::string_view model_type(const io::Json& json);

int32_t read_id(const io::Json& value);

/// The steps of a stage, in order. A "Sequence" lists its own under `key`.
std::vector<io::Json> read_steps(const io::Json& stage, std::string_view key);

/// Steps that each lengthen a text could fill any memory. Throws ValueError once `bytes` are far
/// more than any real tokenizer makes of `input_bytes`.
void check_growth(size_t bytes, size_t input_bytes);

/// A string of exactly one character.
std::string read_character(const io::Json& value);

/// The settings of the Metaspace pre-tokenizer and decoder, which write spaces as a marker.
struct Metaspace {
  enum class Prepend : uint8_t { always, first, never };
  static Metaspace from_json(const io::Json& json);

  std::string marker;
  Prepend prepend;
};

}  // namespace weft::text
