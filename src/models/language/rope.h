#pragma once

#include <cstdint>
#include <vector>

#include "io/json.h"

namespace weft::models {

/// Rotary position embedding, with the config's scaling applied.
struct Rope {
  std::vector<double> frequencies;  ///< Radians a position, for each pair of a head.
  double amplitude = 1;             ///< Multiplies the rotated queries and keys.
};

/// Reads `rope_parameters`, or the older `rope_theta` and `rope_scaling`.
Rope read_rope(const io::Json& config, int64_t head_size, int64_t context_length);

}  // namespace weft::models
