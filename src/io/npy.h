#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "weft/shape.h"

namespace weft::io {

/// Writes a file for `numpy.load`. A reader sees the old file or the whole new one.
void write_npy(const std::filesystem::path& path, std::span<const float> values,
               const Shape& shape);

}  // namespace weft::io
