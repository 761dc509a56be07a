#pragma once

// Quantised matrices in a safetensors file. docs/quantize.md is the format's definition.

#include <optional>
#include <string>

#include "io/safetensors.h"
#include "ops/quantized.h"
#include "weft/safetensors.h"

namespace weft::models {

struct StoredQuantized {
  int bits = 8;
  io::StoredTensor codes, scales, offsets;
};

/// Refuses a file whose quantised format is newer than this code, or is not named properly.
void check_quantized_version(const io::Checkpoint& checkpoint);
Metadata quantized_metadata();

bool holds_quantized(const io::Checkpoint& checkpoint, const std::string& name);
/// Checks that the parts of the matrix `name` agree with each other and with `shape`.
StoredQuantized read_quantized(const io::Checkpoint& checkpoint, const std::string& name,
                               const Shape& shape);
/// Gives their pages back to the system.
void release_quantized(const io::Checkpoint& checkpoint, const std::string& name, int bits);

NamedArrays name_parts(const std::string& name, int bits, const ops::QuantizedMatrix::Parts& parts);

}  // namespace weft::models
