#include "text/unicode.h"

#include <utf8proc.h>

#include "core/utf8.h"

namespace weft::text {
namespace {

utf8proc_category_t category(char32_t point) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(point));
}

utf8proc_int32_t pop_point(std::string_view& text) {
  return static_cast<utf8proc_int32_t>(pop_code_point(text));
}

/// `irregular` becomes the several characters `spelling`, which utf8proc cannot give.
std::string change_case(std::string_view text, utf8proc_int32_t (*change)(utf8proc_int32_t),
                        utf8proc_int32_t irregular, std::u32string_view spelling) {
  std::string result;
  while (!text.empty()) {
    const utf8proc_int32_t point = pop_point(text);
    if (point == irregular) {
      for (const char32_t part : spelling) append_code_point(result, part);
    } else {
      append_code_point(result, static_cast<char32_t>(change(point)));
    }
  }
  return result;
}

}  // namespace

bool is_white_space(char32_t point) {
  const auto kind = category(point);
  return (point >= '\t' && point <= '\r') || point == 0x85 || kind == UTF8PROC_CATEGORY_ZS ||
         kind == UTF8PROC_CATEGORY_ZL || kind == UTF8PROC_CATEGORY_ZP;
}

bool is_control(char32_t point) {
  const auto kind = category(point);
  return kind == UTF8PROC_CATEGORY_CC || kind == UTF8PROC_CATEGORY_CF ||
         kind == UTF8PROC_CATEGORY_CO;
}

bool is_mark(char32_t point) {
  const auto kind = category(point);
  return kind == UTF8PROC_CATEGORY_MN || kind == UTF8PROC_CATEGORY_MC ||
         kind == UTF8PROC_CATEGORY_ME;
}

bool is_nonspacing_mark(char32_t point) { return category(point) == UTF8PROC_CATEGORY_MN; }

std::string to_lower(std::string_view text) {
  return change_case(text, utf8proc_tolower, U'\u0130', U"i\u0307");
}

std::string to_upper(std::string_view text) {
  return change_case(text, utf8proc_toupper, U'\u00df', U"SS");
}

std::string_view pop_grapheme(std::string_view& text) {
  const std::string_view whole = text;
  utf8proc_int32_t state = 0;
  utf8proc_int32_t previous = pop_point(text);
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const utf8proc_int32_t next = pop_point(rest);
    if (utf8proc_grapheme_break_stateful(previous, next, &state)) break;
    previous = next;
  }
  return whole.substr(0, whole.size() - text.size());
}

}  // namespace weft::text
