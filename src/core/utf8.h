#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace weft {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
inline constexpr std::string_view replacement_character = "\xef\xbf\xbd";

inline bool is_continuation(char byte) { return (static_cast<uint8_t>(byte) & 0xc0U) == 0x80; }

/// The bytes at the front of a text that form one character, or fail to.
struct Utf8Unit {
  enum class Kind : uint8_t { character, invalid, unfinished };
  Kind kind;
  std::string_view bytes;
};

/// `text` is not empty. An invalid unit is what Unicode replaces with one U+FFFD.
Utf8Unit first_unit(std::string_view text);

/// The length of the longest prefix that is UTF-8.
size_t valid_length(std::string_view text);

/// Throws `ValueError`, in the name of `operation`, unless all of `text` is UTF-8.
void check_utf8(std::string_view operation, std::string_view text);

/// Removes and returns the front of `bytes`, leaving only a character that more bytes can finish.
std::string take_finished(std::string& bytes);

/// `bytes` with U+FFFD for each unit that is no character.
std::string repair_utf8(std::string_view bytes);

// The rest take valid UTF-8.

/// Empty when `text` is.
std::string_view first_character(std::string_view text);
std::string_view last_character(std::string_view text);

int64_t count_characters(std::string_view text);

/// Without the characters at that end for which `unwanted` holds.
std::string_view trim_start(std::string_view text, const std::function<bool(char32_t)>& unwanted);
std::string_view trim_end(std::string_view text, const std::function<bool(char32_t)>& unwanted);

/// Removes the first character from `text`, which is not empty.
std::string_view pop_character(std::string_view& text);
char32_t pop_code_point(std::string_view& text);

void append_code_point(std::string& text, char32_t code_point);

}  // namespace weft
