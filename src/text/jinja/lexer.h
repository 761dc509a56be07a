#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text::jinja {

struct Lexeme {
  enum class Kind : uint8_t { text, name, number, string, symbol, end };
  Kind kind;
  /// A string's escapes are resolved. "{{", "}}", "{%" and "%}" are symbols.
  std::string text;
  int line;
};

/// Applies white-space control, with `trim_blocks` and `lstrip_blocks` on, and drops comments.
/// The last lexeme is `end`.
std::vector<Lexeme> scan(std::string_view source);

/// What Python's `str.strip` removes.
bool is_python_space(char32_t point);

}  // namespace weft::text::jinja
