#include "core/utf8.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/format.h"

namespace weft {
namespace {

using Kind = Utf8Unit::Kind;

size_t announced_length(char lead) {
  const auto byte = static_cast<uint8_t>(lead);
  return byte < 0x80 ? 1 : static_cast<size_t>(std::countl_one(byte));
}

/// The second byte rules out overlong forms, surrogates and values past U+10FFFF.
bool may_follow(uint8_t lead, uint8_t second) {
  switch (lead) {
    case 0xe0: return second >= 0xa0;
    case 0xed: return second < 0xa0;
    case 0xf0: return second >= 0x90;
    case 0xf4: return second < 0x90;
    default: return true;
  }
}

}  // namespace

Utf8Unit first_unit(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead >= 0x80 && (lead < 0xc2 || lead > 0xf4)) return {Kind::invalid, text.substr(0, 1)};
  const size_t length = announced_length(text[0]);
  for (size_t i = 1; i < length; ++i) {
    if (i == text.size()) return {Kind::unfinished, text};
    if (!is_continuation(text[i]) || !may_follow(lead, static_cast<uint8_t>(text[1]))) {
      return {Kind::invalid, text.substr(0, i)};
    }
  }
  return {Kind::character, text.substr(0, length)};
}

size_t valid_length(std::string_view text) {
  size_t length = 0;
  while (length < text.size()) {
    const Utf8Unit unit = first_unit(text.substr(length));
    if (unit.kind != Kind::character) break;
    length += unit.bytes.size();
  }
  return length;
}

void check_utf8(std::string_view operation, std::string_view text) {
  if (const size_t valid = valid_length(text); valid < text.size()) {
    fail<ValueError>("{}: the text is not UTF-8: byte {} is 0x{:02X}. Convert it to UTF-8.",
                     operation, valid, static_cast<uint8_t>(text[valid]));
  }
}

std::string take_finished(std::string& bytes) {
  size_t length = 0;
  while (length < bytes.size()) {
    const Utf8Unit unit = first_unit(std::string_view(bytes).substr(length));
    if (unit.kind == Kind::unfinished) break;
    length += unit.bytes.size();
  }
  std::string finished = bytes.substr(0, length);
  bytes.erase(0, length);
  return finished;
}

std::string repair_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Utf8Unit unit = first_unit(bytes);
    text += unit.kind == Kind::character ? unit.bytes : replacement_character;
    bytes.remove_prefix(unit.bytes.size());
  }
  return text;
}

std::string_view first_character(std::string_view text) {
  return text.empty() ? text : text.substr(0, announced_length(text[0]));
}

std::string_view last_character(std::string_view text) {
  if (text.empty()) return text;
  size_t start = text.size() - 1;
  while (is_continuation(text[start])) --start;
  return text.substr(start);
}

int64_t count_characters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, is_continuation);
}

std::string_view trim_start(std::string_view text, const std::function<bool(char32_t)>& unwanted) {
  for (std::string_view rest = text; !rest.empty() && unwanted(pop_code_point(rest));) text = rest;
  return text;
}

std::string_view trim_end(std::string_view text, const std::function<bool(char32_t)>& unwanted) {
  while (!text.empty()) {
    std::string_view last = last_character(text);
    const size_t length = last.size();
    if (!unwanted(pop_code_point(last))) break;
    text.remove_suffix(length);
  }
  return text;
}

std::string_view pop_character(std::string_view& text) {
  const std::string_view character = first_character(text);
  text.remove_prefix(character.size());
  return character;
}

char32_t pop_code_point(std::string_view& text) {
  const std::string_view character = pop_character(text);
  const auto lead = static_cast<uint8_t>(character[0]);
  char32_t code_point = character.size() == 1 ? lead : lead & (0x7f >> character.size());
  for (const char byte : character.substr(1)) code_point = code_point << 6 | (byte & 0x3f);
  return code_point;
}

void append_code_point(std::string& text, char32_t code_point) {
  constexpr std::array<char32_t, 4> lead_marks = {0x00, 0xc0, 0xe0, 0xf0};
  constexpr std::array<char32_t, 3> longer_from = {0x80, 0x800, 0x10000};
  auto following = std::ranges::upper_bound(longer_from, code_point) - longer_from.begin();
  text += static_cast<char>(lead_marks[following] | code_point >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (code_point >> (6 * following) & 0x3f));
}

}  // namespace weft
