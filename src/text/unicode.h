#pragma once

// What Unicode says about characters. Every text here is valid UTF-8.

#include <string>
#include <string_view>

namespace weft::text {

bool is_white_space(char32_t point);

/// Control and format characters, and those for private use.
bool is_control(char32_t point);

bool is_mark(char32_t point);
bool is_nonspacing_mark(char32_t point);

/// Each character on its own: a final sigma is not special.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

/// Removes and returns the first user-perceived character of `text`, which is not empty.
std::string_view pop_grapheme(std::string_view& text);

}  // namespace weft::text
