#pragma once

#include <array>
#include <cstdint>

namespace weft::kernels {

/// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
/// `Word` is uint32_t on the host, and a u32 lang::Value in a kernel.
template <class Word>
std::array<Word, 2> threefry(const std::array<Word, 2>& key, const std::array<Word, 2>& counter) {
  constexpr std::array<uint32_t, 8> rotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t key_parity = 0x1bd11bda;
  const std::array<Word, 3> schedule{key[0], key[1], key[0] ^ key[1] ^ key_parity};

  Word low = counter[0] + key[0];
  Word high = counter[1] + key[1];
  for (uint32_t round = 0; round < 20; ++round) {
    const uint32_t rotation = rotations[round % 8];
    low = low + high;
    high = ((high << rotation) | (high >> (32 - rotation))) ^ low;
    if (round % 4 == 3) {
      const uint32_t injection = round / 4 + 1;
      low = low + schedule[injection % 3];
      high = high + (schedule[(injection + 1) % 3] + injection);
    }
  }
  return {low, high};
}

}  // namespace weft::kernels
