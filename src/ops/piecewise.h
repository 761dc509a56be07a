#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/array.h"

namespace weft::ops {

/// An array in device memory whose values are still to be written.
Array allocate(const Shape& shape, DType dtype, const Device& device);

/// Writes a part of an array from `allocate` that nothing has read yet, so the host never holds it
/// whole. `offset` is in bytes, and a multiple of 16.
void write_piece(const Array& array, uint64_t offset, std::span<const std::byte> bytes);

}  // namespace weft::ops
