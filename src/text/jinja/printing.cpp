#include "text/jinja/printing.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "core/utf8.h"
#include "text/unicode.h"

namespace weft::text::jinja {
namespace {

/// `text` between `quote`s. `escape` spells a character, or gives nothing to let it stand.
std::string in_quotes(std::string_view text, char quote,
                      const std::function<std::string(uint32_t)>& escape) {
  std::string result(1, quote);
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    const char32_t point = pop_code_point(text);
    if (character[0] == quote || point == '\\') {
      result.append("\\").append(character);
    } else if (point == '\n' || point == '\r' || point == '\t') {
      result += point == '\n' ? "\\n" : point == '\r' ? "\\r" : "\\t";
    } else {
      const std::string escaped = escape(point);
      result += escaped.empty() ? character : escaped;
    }
  }
  return result + quote;
}

std::string python_string(std::string_view text) {
  const auto has = [&](char c) { return text.find(c) != std::string_view::npos; };
  return in_quotes(text, has('\'') && !has('"') ? '"' : '\'', [](uint32_t point) -> std::string {
    if (point == ' ' || !(is_control(point) || is_white_space(point))) return {};
    if (point <= 0xff) return weft::format("\\x{:02x}", point);
    return point <= 0xffff ? weft::format("\\u{:04x}", point) : weft::format("\\U{:08x}", point);
  });
}

std::string json_string(std::string_view text, bool ensure_ascii) {
  return in_quotes(text, '"', [&](uint32_t point) -> std::string {
    if (point == '\b' || point == '\f') return point == '\b' ? "\\b" : "\\f";
    if (point >= ' ' && (point <= '~' || !ensure_ascii)) return {};
    if (point <= 0xffff) return weft::format("\\u{:04x}", point);
    return weft::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (point >> 10U), 0xdc00 + (point & 0x3ffU));
  });
}

std::string python_float(double number) {
  const std::string text = weft::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string repr(const Value& value) {
  if (value.is(Type::undefined)) return "Undefined";
  return value.is(Type::string) ? python_string(value.string()) : to_text(value);
}

std::string json_scalar(const Value& value, const JsonStyle& style) {
  if (value.is(Type::none)) return "null";
  if (value.is(Type::boolean)) return value.truth() ? "true" : "false";
  if (value.is(Type::string)) return json_string(value.string(), style.ensure_ascii);
  if (!value.is_number()) value.reject("data for JSON");
  if (std::isnan(value.real())) return "NaN";
  if (std::isinf(value.real())) return value.real() < 0 ? "-Infinity" : "Infinity";
  return to_text(value);
}

void write_json(const Value& value, const JsonStyle& style, const std::string& margin,
                std::string& text) {
  const bool is_dict = value.is(Type::dict);
  if (!is_dict && !value.is_list()) {
    text += json_scalar(value, style);
    return;
  }
  Dict items = is_dict ? value.dict() : Dict();
  if (style.sort_keys) std::ranges::stable_sort(items, std::less(), &Dict::value_type::first);
  for (const Value& item : is_dict ? List() : value.list()) items.emplace_back(Value(), item);
  const std::string inner = margin + style.indent.value_or("");
  text += is_dict ? '{' : '[';
  for (const auto& entry : items) {
    const auto& [key, item] = entry;
    text += (&entry == items.data() ? "" : style.item_separator) + inner;
    if (is_dict) {
      text += json_scalar(key.is(Type::string) ? key : json_scalar(key, style), style) +
              style.key_separator;
    }
    check_size(text.size());
    write_json(item, style, inner, text);
  }
  text += (items.empty() ? "" : margin) + (is_dict ? '}' : ']');
}

}  // namespace

std::string to_text(const Value& value) {
  std::vector<std::string> parts;
  switch (value.type()) {
    case Type::undefined: return {};
    case Type::none: return "None";
    case Type::boolean: return value.truth() ? "True" : "False";
    case Type::integer: return std::to_string(value.integer());
    case Type::real: return python_float(value.real());
    case Type::string: return value.string();
    case Type::dict:
      for (const auto& [key, item] : value.dict()) parts.push_back(repr(key) + ": " + repr(item));
      return "{" + join(parts) + "}";
    case Type::list:
    case Type::tuple:
      for (const Value& item : value.list()) parts.push_back(repr(item));
      if (value.is(Type::list)) return "[" + join(parts) + "]";
      return "(" + join(parts) + (parts.size() == 1 ? ",)" : ")");
    default: value.reject("printable");
  }
}

std::string to_json(const Value& value, const JsonStyle& style) {
  std::string text;
  write_json(value, style, style.indent ? "\n" : "", text);
  return text;
}

}  // namespace weft::text::jinja
