#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "weft/dtype.h"

namespace weft {

/// Converts elements on the host by the rules of `astype`. Neither side need be aligned, and `to`
/// has room for as many elements as `from` holds.
void convert_elements(std::span<const std::byte> from, DType from_type, std::byte* to,
                      DType to_type);

/// The same, into new memory.
inline std::vector<std::byte> converted_elements(std::span<const std::byte> from, DType from_type,
                                                 DType to_type) {
  std::vector<std::byte> to(from.size() / itemsize(from_type) * itemsize(to_type));
  convert_elements(from, from_type, to.data(), to_type);
  return to;
}

/// The nearest f16 or bf16, rounded once.
float round_to_half(double value, DType dtype);

}  // namespace weft
