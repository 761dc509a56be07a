#pragma once

#include <cstddef>
#include <span>

#include "weft/dtype.h"

namespace weft {

/// Converts elements on the host by the rules of `astype`. Neither side need be aligned, and `to`
/// has room for as many elements as `from` holds.
void convert_elements(std::span<const std::byte> from, DType from_type, std::byte* to,
                      DType to_type);

/// The nearest f16 or bf16, rounded once.
float round_to_half(double value, DType dtype);

}  // namespace weft
