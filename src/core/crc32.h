#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft {

/// The checksum of zlib and PNG. `before` is that of the bytes that these follow.
uint32_t crc32(std::span<const std::byte> bytes, uint32_t before = 0);

}  // namespace weft
