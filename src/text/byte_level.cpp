#include "text/byte_level.h"

#include <array>
#include <cstdint>

#include "core/utf8.h"

namespace weft::text {
namespace {

/// Printable Latin-1 stands for itself; the other bytes take U+0100 and up, in order.
constexpr auto character_of_byte = [] {
  std::array<char32_t, 256> characters{};
  char32_t next = 0x100;
  for (char32_t byte = 0; byte < characters.size(); ++byte) {
    const bool printable = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    characters[byte] = printable ? byte : next++;
  }
  return characters;
}();

constexpr auto byte_of_character = [] {
  std::array<int, 0x200> bytes{};
  bytes.fill(-1);
  for (size_t byte = 0; byte < character_of_byte.size(); ++byte) {
    bytes[character_of_byte[byte]] = static_cast<int>(byte);
  }
  return bytes;
}();

}  // namespace

std::string to_byte_alphabet(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes)
    append_code_point(text, character_of_byte[static_cast<uint8_t>(byte)]);
  return text;
}

std::optional<std::string> from_byte_alphabet(std::string_view token) {
  std::string bytes;
  while (!token.empty()) {
    const char32_t character = pop_code_point(token);
    if (character >= byte_of_character.size() || byte_of_character[character] < 0)
      return std::nullopt;
    bytes += static_cast<char>(byte_of_character[character]);
  }
  return bytes;
}

}  // namespace weft::text
