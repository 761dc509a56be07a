#pragma once

// NumPy's file of one array.

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "weft/dtype.h"
#include "weft/shape.h"

namespace weft::io {

/// In row-major order, and little-endian.
struct HostArray {
  DType dtype = f32;
  Shape shape;
  std::vector<std::byte> bytes;
};

/// Versions 1 to 3, in either order of axes and of bytes. A type that Weft lacks is a TypeError,
/// and every other fault an IoError.
HostArray read_npy(const std::filesystem::path& path);

/// A reader sees the old file or the whole new one. NumPy has no bf16, so that is written as f32.
void write_npy(const std::filesystem::path& path, std::span<const std::byte> bytes, DType dtype,
               const Shape& shape);

inline void write_npy(const std::filesystem::path& path, std::span<const float> values,
                      const Shape& shape) {
  write_npy(path, std::as_bytes(values), f32, shape);
}

}  // namespace weft::io
