#pragma once

#include <optional>

#include "kernels/job.h"

namespace weft::kernels {

/// Weights that are `code * scale + offset`, where a group of neighbours along the depth shares its
/// scale and offset. A kernel can then sum `input * code` and `input` over a group, and scale once.
struct QuantizedWeights {
  int codes = -1;   ///< A load of u8, whose neighbours lie along the last inner axis.
  int scales = -1;  ///< A load of u32, an f16 scale and offset, that is constant along that axis.
  /// For 4 bits, the axis before that one. It has size 2, and picks a byte's low or high half.
  std::optional<int> half_axis;
};

/// Nothing unless `term` is such weights. Either way, it can be evaluated like any other.
std::optional<QuantizedWeights> find_quantized(const Job& job, int term);

}  // namespace weft::kernels
