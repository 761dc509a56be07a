#include "text/jinja/lexer.h"

#include <algorithm>
#include <charconv>
#include <memory>

#include "core/format.h"
#include "core/utf8.h"
#include "text/unicode.h"

namespace weft::text::jinja {
namespace {

using Category = Lexeme::Kind;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

/// Every line ends in "\n", but the last.
std::string with_plain_newlines(std::string_view source) {
  std::string text;
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) text += source[i] == '\r' ? '\n' : source[i];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  std::vector<Lexeme> scan() {
    while (!rest_.empty()) {
      scan_text();
      if (rest_.starts_with("{#")) {
        skip_comment();
      } else if (!rest_.empty()) {
        scan_tag();
      }
    }
    add(Category::end, "the end");
    return std::move(lexemes_);
  }

 private:
  [[noreturn]] void reject(std::string_view problem) const {
    fail<ValueError>("line {}: {}", line_, problem);
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    if (!taken.empty()) at_line_start_ = taken.back() == '\n';
    return taken;
  }

  bool accept(std::string_view text) {
    return rest_.starts_with(text) && !take(text.size()).empty();
  }
  void skip_space() { take(rest_.size() - trim_start(rest_, is_python_space).size()); }
  void add(Category kind, std::string_view text) {
    lexemes_.push_back({kind, std::string(text), line_});
  }

  bool has_at(size_t position, std::string_view any) const {
    return position < rest_.size() && any.find(rest_[position]) != std::string::npos;
  }

  void scan_text() {
    size_t length = rest_.find('{');
    while (length != std::string::npos && !has_at(length + 1, "{%#"))
      length = rest_.find('{', length + 1);
    const bool began_line = at_line_start_;
    std::string_view text = take(length);
    if (has_at(2, "-")) {
      text = trim_end(text, is_python_space);
    } else if (has_at(1, "%#") && !has_at(2, "+")) {
      const auto is_indent = [](char32_t point) { return point != '\n' && is_python_space(point); };
      const std::string_view bare = trim_end(text, is_indent);
      if (bare.empty() ? began_line : bare.ends_with('\n')) text = bare;
    }
    if (!text.empty()) add(Category::text, text);
  }

  /// Takes `closer` with its sign, if they come next, and the space that goes with them.
  bool close(const std::string& closer) {
    const bool is_block = closer != "}}";
    if (accept("-" + closer)) {
      skip_space();
      return true;
    }
    if (is_block && accept("+" + closer)) return true;
    if (!accept(closer)) return false;
    if (is_block) accept("\n");
    return true;
  }

  void skip_comment() {
    take(2);
    while (!close("#}")) {
      if (take(1).empty()) reject("a comment does not end");
    }
  }

  void scan_tag() {
    const std::string closer = rest_.starts_with("{{") ? "}}" : "%}";
    add(Category::symbol, take(2));
    if (has_at(0, "-+")) take(1);
    int open_braces = 0;
    for (skip_space(); open_braces > 0 || !close(closer); skip_space()) {
      if (rest_.empty()) reject(weft::format("\"{}\" is missing", closer));
      if (has_at(0, "{}")) open_braces += has_at(0, "{") ? 1 : -1;
      scan_lexeme();
    }
    add(Category::symbol, closer);
  }

  void scan_lexeme() {
    if (has_at(0, "'\"")) return scan_string();
    if (has_at(0, digits)) return add(Category::number, take(number_length()));
    if (has_at(0, name_characters)) {
      return add(Category::name, take(rest_.find_first_not_of(name_characters)));
    }
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (accept(pair)) return add(Category::symbol, pair);
    }
    add(Category::symbol, take(first_character(rest_).size()));
  }

  size_t number_length() const {
    const auto after_digits = [&](size_t from) {
      return std::min(rest_.find_first_not_of(digits, from), rest_.size());
    };
    size_t length = after_digits(0);
    if (lexemes_.back().text == ".") return length;  // an index, as in `messages.0.role`
    if (has_at(length, ".") && has_at(length + 1, digits)) length = after_digits(length + 1);
    const size_t exponent = length + (has_at(length + 1, "+-") ? 2 : 1);
    return has_at(length, "eE") && has_at(exponent, digits) ? after_digits(exponent) : length;
  }

  void scan_string() {
    const std::string_view quote = take(1);
    std::string text;
    while (!accept(quote)) {
      if (rest_.empty()) reject("a string does not end");
      text += accept("\\") ? scan_escape() : std::string(take(1));
    }
    add(Category::string, text);
  }

  std::string scan_escape() {
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    if (has_at(0, letters)) return {meanings[letters.find(take(1))]};
    if (accept("x")) return scan_code_point(2, 16);
    if (accept("u")) return scan_code_point(4, 16);
    if (accept("U")) return scan_code_point(8, 16);
    if (has_at(0, "01234567")) {
      return scan_code_point(std::min<size_t>(rest_.find_first_not_of("01234567"), 3), 8);
    }
    return accept("\n") ? "" : "\\";
  }

  std::string scan_code_point(size_t length, int base) {
    const std::string_view number = take(length);
    const char* end = std::to_address(number.end());
    uint32_t point = 0;
    const bool is_number =
        std::from_chars(std::to_address(number.begin()), end, point, base).ptr == end;
    if (!is_number || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) {
      reject("an escape names no character");
    }
    std::string text;
    append_code_point(text, point);
    return text;
  }

  std::string_view rest_;
  int line_ = 1;
  bool at_line_start_ = true;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> scan(std::string_view source) {
  const std::string text = with_plain_newlines(source);
  return Lexer(text).scan();
}

bool is_python_space(char32_t point) {
  return is_white_space(point) || (point >= 0x1c && point <= 0x1f);
}

}  // namespace weft::text::jinja
