#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft {

/// FNV-1a, which is the same in every process.
inline uint64_t checksum(std::span<const std::byte> bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes)
    hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace weft
