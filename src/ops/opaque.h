#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kernels/opaque.h"
#include "weft/array.h"

namespace weft::ops {

struct OpaqueInputs {
  std::vector<Array> reads;  ///< Any arrays: views are copied first.
  /// What the seeded results start as, in their order. One that nothing else needs is not copied.
  std::vector<Array> seeds;
  std::vector<Array> scalars;  ///< Each made by `constant`, of shape ().
};

/// Adds a lazy call, and gives its results. It runs once, whichever of them is read first. It
/// raises, naming `operation`, if an input is not on `device`.
std::vector<Array> call_opaque(std::string_view operation, kernels::OpaqueCall call,
                               const OpaqueInputs& inputs, const Device& device);

}  // namespace weft::ops
