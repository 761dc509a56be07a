#include "core/crc32.h"

#include <array>

namespace weft {
namespace {

/// Bytes whose lookups are independent, and so overlap.
constexpr size_t crc_block = 16;

/// Table `n` has the remainder of each byte when `n` zero bytes follow it.
auto make_crc_tables() {
  constexpr uint32_t polynomial = 0xedb88320;
  std::array<std::array<uint32_t, 256>, crc_block> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t rest = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) * polynomial);
      table[byte] = rest;
    }
  }
  return tables;
}

}  // namespace

uint32_t crc32(std::span<const std::byte> bytes, uint32_t before) {
  static const auto crc_tables = make_crc_tables();  // stored, they would be 16 KiB of a download
  uint32_t rest = ~before;
  for (; bytes.size() >= crc_block; bytes = bytes.subspan(crc_block)) {
    uint32_t next = 0;
    for (size_t i = 0; i < sizeof(rest); ++i) {
      const auto byte = std::to_integer<uint32_t>(bytes[i]) ^ (rest >> (8 * i) & 0xff);
      next ^= crc_tables[crc_block - 1 - i][byte];
    }
    for (size_t i = sizeof(rest); i < crc_block; ++i) {
      next ^= crc_tables[crc_block - 1 - i][std::to_integer<size_t>(bytes[i])];
    }
    rest = next;
  }
  for (const std::byte byte : bytes) {
    rest = (rest >> 8) ^ crc_tables[0][(rest ^ std::to_integer<uint32_t>(byte)) & 0xff];
  }
  return ~rest;
}

}  // namespace weft
