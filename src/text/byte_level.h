#pragma once

// GPT-2's alphabet, which writes each byte as one printable character.

#include <optional>
#include <string>
#include <string_view>

namespace weft::text {

std::string to_byte_alphabet(std::string_view bytes);

/// Nothing when `token` has a character outside the alphabet, as added tokens may.
std::optional<std::string> from_byte_alphabet(std::string_view token);

}  // namespace weft::text
