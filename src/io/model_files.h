#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/json.h"
#include "io/safetensors.h"

namespace weft::io {

/// A model's files by name: those of a folder or the hub, or what a browser has fetched. Reading
/// one that is not there is an IoError.
class ModelFiles {
 public:
  virtual ~ModelFiles() = default;

  virtual bool contains(std::string_view name) = 0;
  /// What errors call the file: its path or address.
  virtual std::string source(std::string_view name) = 0;

  /// A text file, as `decode_text` gives it.
  virtual std::string read(std::string_view name) = 0;
  virtual Json json(std::string_view name) = 0;
  virtual Checkpoint checkpoint(std::string_view name) = 0;
  /// model.safetensors, or else its shards.
  virtual Checkpoint weights() = 0;

  std::optional<Json> find_json(std::string_view name) {
    return contains(name) ? std::optional(json(name)) : std::nullopt;
  }
};

}  // namespace weft::io
