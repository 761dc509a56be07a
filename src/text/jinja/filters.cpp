#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/format.h"
#include "core/utf8.h"
#include "io/ascii.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/unicode.h"

namespace weft::text::jinja {
namespace {

Value call_method(const Value& object, const std::string& name, const Arguments& arguments = {}) {
  return attribute(object, name).call(arguments);
}

Arguments without_first(Arguments arguments, size_t count) {
  auto& values = arguments.positional;
  values.erase(values.begin(),
               values.begin() + static_cast<ptrdiff_t>(std::min(count, values.size())));
  return arguments;
}

/// Follows a path such as "function.name". No path gives `item` itself.
Value member(Value item, const Value& path) {
  if (path.is(Type::undefined)) return item;
  if (!path.is(Type::string)) return subscript(item, path);
  for (const Value& key : call_method(path, "split", {.positional = {"."}}).items()) {
    item = subscript(item, key);
  }
  return item;
}

Value fallback(const Value& subject, const Arguments& arguments) {
  const bool is_missing =
      subject.is(Type::undefined) || (arguments.get(1, "boolean").truth() && !subject.truth());
  return is_missing ? arguments.get(0, "default_value", "") : subject;
}

Value join_items(const Value& subject, const Arguments& arguments) {
  List parts;
  for (const Value& item : subject.items()) {
    parts.emplace_back(to_text(member(item, arguments.get(1, "attribute"))));
  }
  return call_method(to_text(arguments.get(0, "d")), "join", {.positional = {Value(parts)}});
}

Value map(const Value& subject, const Arguments& arguments) {
  List results;
  size_t bytes = 0;
  for (const Value& item : subject.truth() ? subject.items() : List()) {
    if (arguments.positional.empty()) {
      arguments.allow("map", {"attribute", "default"});
      const Value value = member(item, arguments.get(0, "attribute"));
      results.push_back(value.is(Type::undefined) ? arguments.get(1, "default") : value);
    } else {
      results.push_back(
          apply_filter(arguments.positional[0].string(), item, without_first(arguments, 1)));
    }
    check_size(bytes += results.back().bytes());
  }
  return results;
}

/// The items that pass a test, or that fail it. `by_member` takes the first argument for a path.
Value select_items(const Value& subject, const Arguments& arguments, bool by_member, bool passing) {
  const Value path = by_member ? arguments.get(0, "") : Value();
  const Value test = arguments.get(by_member ? 1 : 0, "");
  const Arguments rest = without_first(arguments, by_member ? 2 : 1);
  List kept = subject.truth() ? subject.items() : List();
  std::erase_if(kept, [&](const Value& item) {
    const Value value = member(item, path);
    return passing !=
           (test.is(Type::undefined) ? value.truth() : apply_test(test.string(), value, rest));
  });
  return kept;
}

/// Jinja sorts strings whatever their case.
Value sorted(List items, const Value& path, bool reverse) {
  const auto key = [&](const Value& item) {
    const Value value = member(item, path);
    return value.is(Type::string) ? to_lower(value.string()) : value;
  };
  std::ranges::stable_sort(items, [&](const Value& left, const Value& right) {
    return reverse ? key(right) < key(left) : key(left) < key(right);
  });
  return items;
}

Value sort(const Value& subject, const Arguments& arguments) {
  arguments.allow("sort", arguments.positional.empty() ? Parameters{"reverse", "attribute"}
                                                       : Parameters{"reverse"});
  return sorted(subject.items(), arguments.get(2, "attribute"),
                arguments.get(0, "reverse").truth());
}

Value pairs(const Value& subject, const Arguments& /*arguments*/) {
  return subject.is(Type::undefined) ? List() : call_method(subject.dict(), "items");
}

/// 0 for what is no number.
Value to_float(const Value& subject, const Arguments& /*arguments*/) {
  if (subject.is_number() || subject.is(Type::undefined)) return subject.real();
  const std::string text = to_text(subject);
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return io::trim(end).empty() ? number : 0.0;
}

Value to_integer(const Value& subject, const Arguments& arguments) {
  const double number = to_float(subject, arguments).real();
  if (std::isnan(number)) return int64_t{0};
  if (std::abs(number) >= 0x1p53) fail<ValueError>("an integer is past 2^53");
  return static_cast<int64_t>(number);
}

std::string indentation(const Value& width) {
  return (width.is(Type::string) ? width : apply_operator("*", " ", width)).string();
}

Value indent(const Value& subject, const Arguments& arguments) {
  const std::string margin = indentation(arguments.get(0, "width", int64_t{4}));
  const List lines = call_method(subject.string(), "split", {.positional = {"\n"}}).items();
  std::string text = (arguments.get(1, "first").truth() ? margin : "") + lines[0].string();
  for (size_t i = 1; i < lines.size(); ++i) {
    text += "\n" + (lines[i].truth() ? margin : "") + lines[i].string();
    check_size(text.size());
  }
  return text;
}

/// transformers' own, which is Python's `json.dumps`.
Value tojson(const Value& subject, const Arguments& arguments) {
  JsonStyle style{.ensure_ascii = arguments.get(0, "ensure_ascii").truth(),
                  .sort_keys = arguments.get(3, "sort_keys").truth()};
  if (const Value width = arguments.get(1, "indent", Value::none()); !width.is(Type::none)) {
    style.indent = indentation(width);
    style.item_separator = ",";
  }
  if (const Value separators = arguments.get(2, "separators"); separators.truth()) {
    style.item_separator = subscript(separators, int64_t{0}).string();
    style.key_separator = subscript(separators, int64_t{1}).string();
  }
  return to_json(subject, style);
}

Value reverse(const Value& subject, const Arguments& /*arguments*/) {
  return slice(subject.is(Type::string) ? subject : subject.items(), Value::none(), Value::none(),
               int64_t{-1});
}

/// Unlike Python's method, it starts words only after white space and opening marks.
Value title_words(const Value& subject, const Arguments& /*arguments*/) {
  const std::string whole = to_text(subject);
  std::string text;
  bool starts_word = true;
  for (std::string_view rest = whole; !rest.empty();) {
    const std::string_view character = first_character(rest);
    text += starts_word ? to_upper(character) : to_lower(character);
    starts_word = is_white_space(pop_code_point(rest)) || character.find_first_of("-({[<") == 0;
  }
  return text;
}

Value as_list(const Value& subject) { return subject.is_list() ? subject : subject.items(); }

Value length(const Value& subject, const Arguments& /*arguments*/) { return subject.length(); }
Value stringify(const Value& subject, const Arguments& /*arguments*/) { return to_text(subject); }

const std::vector<Builtin>& filters() {
  using A = const Arguments&;
  using V = const Value&;
  static const std::vector<Builtin> table = {
      {"count", Parameters(), length},
      {"d", Parameters{"default_value", "boolean"}, fallback},
      {"default", Parameters{"default_value", "boolean"}, fallback},
      {"dictsort", Parameters(),
       [](V x, A a) { return sorted(pairs(x, a).list(), int64_t{0}, false); }},
      {"first", Parameters(), [](V x, A) { return subscript(as_list(x), int64_t{0}); }},
      {"float", Parameters(), to_float},
      {"indent", Parameters{"width", "first"}, indent},
      {"int", Parameters(), to_integer},
      {"items", Parameters(), pairs},
      {"join", Parameters{"d", "attribute"}, join_items},
      {"last", Parameters(), [](V x, A) { return subscript(as_list(x), int64_t{-1}); }},
      {"length", Parameters(), length},
      {"list", Parameters(), [](V x, A) { return Value(x.items()); }},
      {"map", std::nullopt, map},
      {"reject", std::nullopt, [](V x, A a) { return select_items(x, a, false, false); }},
      {"rejectattr", std::nullopt, [](V x, A a) { return select_items(x, a, true, false); }},
      {"reverse", Parameters(), reverse},
      {"safe", Parameters(), stringify},
      {"select", std::nullopt, [](V x, A a) { return select_items(x, a, false, true); }},
      {"selectattr", std::nullopt, [](V x, A a) { return select_items(x, a, true, true); }},
      {"sort", std::nullopt, sort},
      {"string", Parameters(), stringify},
      {"title", Parameters(), title_words},
      {"tojson", Parameters{"ensure_ascii", "indent", "separators", "sort_keys"}, tojson},
  };
  return table;
}

}  // namespace

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments) {
  // `map` applies the filter that its first argument names, so this bounds its recursion.
  constexpr size_t most_arguments = 8;
  if (arguments.positional.size() > most_arguments)
    fail<ValueError>("{} has too many arguments", name);
  for (const char* method : {"capitalize", "lower", "replace", "upper"}) {
    if (name == method) return call_method(to_text(subject), method, arguments);
  }
  if (name == "trim") return call_method(to_text(subject), "strip", arguments);
  const auto filter = std::ranges::find(filters(), name, &Builtin::name);
  if (filter == filters().end()) fail<ValueError>("Weft lacks the filter \"{}\"", name);
  return (*filter)(subject, arguments);
}

}  // namespace weft::text::jinja
