// The methods of Python's strings and dicts.

#include <algorithm>

#include "core/format.h"
#include "core/utf8.h"
#include "text/jinja/builtins.h"
#include "text/jinja/lexer.h"
#include "text/unicode.h"

namespace weft::text::jinja {
namespace {

Value strip(const Value& self, const Arguments& arguments, bool start, bool end) {
  const Value characters = arguments.get(0, "chars", Value::none());
  const auto unwanted = [&](char32_t point) {
    if (characters.is(Type::none)) return is_python_space(point);
    std::string character;
    append_code_point(character, point);
    return search(characters.string(), character) != std::string::npos;
  };
  const std::string_view whole = self.string();
  const std::string_view rest = start ? trim_start(whole, unwanted) : whole;
  return end ? trim_end(rest, unwanted) : rest;
}

/// At most `cuts` times, unless that is negative.
List split_at(std::string_view text, std::string_view separator, int64_t cuts) {
  if (separator.empty()) fail<ValueError>("a separator is empty");
  List parts;
  for (size_t at = search(text, separator); at != std::string::npos && std::ssize(parts) != cuts;
       at = search(text, separator)) {
    parts.emplace_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
    check_size(parts.size() * sizeof(Value));
  }
  parts.emplace_back(text);
  return parts;
}

List split_at_spaces(std::string_view text, int64_t cuts) {
  List words;
  for (text = trim_start(text, is_python_space); !text.empty();) {
    const std::string_view rest =
        std::ssize(words) == cuts ? "" : trim_start(text, std::not_fn(is_python_space));
    words.emplace_back(text.substr(0, text.size() - rest.size()));
    text = trim_start(rest, is_python_space);
    check_size(words.size() * sizeof(Value));
  }
  return words;
}

Value split(const Value& self, const Arguments& arguments) {
  const Value separator = arguments.get(0, "sep", Value::none());
  const int64_t cuts = arguments.get(1, "maxsplit", int64_t{-1}).integer();
  return separator.is(Type::none) ? split_at_spaces(self.string(), cuts)
                                  : split_at(self.string(), separator.string(), cuts);
}

Value join_with(const Value& separator, const List& parts) {
  std::string text;
  for (const Value& part : parts) {
    text.append(&part == parts.data() ? "" : separator.string()).append(part.string());
    check_size(text.size());
  }
  return text;
}

Value replace(const Value& self, const Arguments& arguments) {
  const int64_t count = arguments.get(2, "count", int64_t{-1}).integer();
  return join_with(arguments.get(1, "new"),
                   split_at(self.string(), arguments.get(0, "old").string(), count));
}

Value has_affix(const Value& self, const Arguments& arguments, bool at_start) {
  const Value given = arguments.get(0, "affix");
  return std::ranges::any_of(given.is(Type::tuple) ? given.list() : List{given},
                             [&](const Value& affix) {
                               return at_start ? self.string().starts_with(affix.string())
                                               : self.string().ends_with(affix.string());
                             });
}

Value find_text(const Value& self, const Arguments& arguments) {
  const size_t at = search(self.string(), arguments.get(0, "sub").string());
  return at == std::string::npos ? -1
                                 : count_characters(std::string_view(self.string()).substr(0, at));
}

Value capitalize(const Value& self, const Arguments& /*arguments*/) {
  const std::string_view first = first_character(self.string());
  return to_upper(first) + to_lower(std::string_view(self.string()).substr(first.size()));
}

Value title(const Value& self, const Arguments& /*arguments*/) {
  std::string text;
  bool in_word = false;
  for (std::string_view rest = self.string(); !rest.empty();) {
    const std::string_view character = pop_character(rest);
    text += in_word ? to_lower(character) : to_upper(character);
    in_word = to_lower(character) != to_upper(character);
  }
  return text;
}

const std::vector<Builtin>& string_methods() {
  using A = const Arguments&;
  using V = const Value&;
  static const std::vector<Builtin> table = {
      {"capitalize", Parameters(), capitalize},
      {"endswith", Parameters{"affix"},
       [](V self, A given) { return has_affix(self, given, false); }},
      {"find", Parameters{"sub"}, find_text},
      {"join", Parameters{"parts"},
       [](V self, A given) { return join_with(self, given.get(0, "parts").items()); }},
      {"lower", Parameters(), [](V self, A) { return Value(to_lower(self.string())); }},
      {"lstrip", Parameters{"chars"},
       [](V self, A given) { return strip(self, given, true, false); }},
      {"replace", Parameters{"old", "new", "count"}, replace},
      {"rstrip", Parameters{"chars"},
       [](V self, A given) { return strip(self, given, false, true); }},
      {"split", Parameters{"sep", "maxsplit"}, split},
      {"startswith", Parameters{"affix"},
       [](V self, A given) { return has_affix(self, given, true); }},
      {"strip", Parameters{"chars"},
       [](V self, A given) { return strip(self, given, true, true); }},
      {"title", Parameters(), title},
      {"upper", Parameters(), [](V self, A) { return Value(to_upper(self.string())); }},
  };
  return table;
}

Value get(const Value& self, const Arguments& arguments) {
  const Value* value = find(self.dict(), arguments.get(0, "key"));
  return value != nullptr ? *value : arguments.get(1, "default", Value::none());
}

Value items(const Value& self, const Arguments& /*arguments*/) {
  List pairs;
  for (const auto& [key, value] : self.dict()) pairs.emplace_back(List{key, value}, Type::tuple);
  return pairs;
}

Value values(const Value& self, const Arguments& /*arguments*/) {
  List all;
  for (const auto& entry : self.dict()) all.push_back(entry.second);
  return all;
}

const std::vector<Builtin>& dict_methods() {
  static const std::vector<Builtin> table = {
      {"get", Parameters{"key", "default"}, get},
      {"items", Parameters(), items},
      {"keys", Parameters(),
       [](const Value& self, const Arguments&) { return Value(self.items()); }},
      {"values", Parameters(), values},
  };
  return table;
}

}  // namespace

std::optional<Value> find_method(const Value& object, std::string_view name) {
  if (!object.is(Type::string) && !object.is(Type::dict)) return std::nullopt;
  const auto& table = object.is(Type::string) ? string_methods() : dict_methods();
  const auto method = std::ranges::find(table, name, &Builtin::name);
  if (method == table.end()) return std::nullopt;
  return Value::function(
      [object, method](const Arguments& given) { return (*method)(object, given); });
}

}  // namespace weft::text::jinja
