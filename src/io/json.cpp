#include "io/json.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/format.h"
#include "io/files.h"

namespace weft::io {

using Element = simdjson::dom::element;

namespace {

// JSON has no spelling for these, so they travel through the parser as marked strings.
constexpr std::string_view mark = "\x7f";
constexpr std::array<std::pair<std::string_view, double>, 3> non_finite = {{
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", std::numeric_limits<double>::infinity()},
    {"-Infinity", -std::numeric_limits<double>::infinity()},
}};

std::optional<double> non_finite_named(std::string_view word) {
  for (const auto& [name, value] : non_finite) {
    if (word == name) return value;
  }
  return std::nullopt;
}

std::optional<double> number_of(Element element) {
  if (element.is_number()) return element.get_double().value_unsafe();
  std::string_view text;
  if (element.get(text) != simdjson::SUCCESS || !text.starts_with(mark)) return std::nullopt;
  return non_finite_named(text.substr(mark.size()));
}

std::string describe(Element element) {
  constexpr size_t longest = 60;
  if (element.is_array()) return "a list";
  if (element.is_object()) return "an object";
  if (element.is_string() && number_of(element)) {
    return std::string(element.get_string().value_unsafe().substr(mark.size()));
  }
  const std::string text = simdjson::minify(element);
  return text.size() <= longest ? text : "a long string";
}

/// The length of the string, bare word or punctuation mark that `text` starts with.
size_t lexeme_length(std::string_view text) {
  if (text[0] != '"')
    return std::clamp<size_t>(text.find_first_of("\",:[]{} \t\r\n"), 1, text.size());
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

std::string without_python_extensions(std::string_view text) {
  constexpr size_t safe_digits = std::numeric_limits<int64_t>::digits10;
  std::string standard;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, lexeme_length(text));
    text.remove_prefix(word.size());
    if (non_finite_named(word)) {
      standard += weft::format("\"{}{}\"", mark, word);
      continue;
    }
    standard += word;
    const bool is_integer = word.find_first_not_of("-0123456789") == std::string_view::npos;
    if (is_integer && word.size() > safe_digits + 1) standard += ".0";
  }
  return standard;
}

/// Values do not carry their keys: an error, being rare, searches the document for its path.
std::optional<std::string> path_to(Element target, Element from) {
  if (from == target) return "";
  if (simdjson::dom::object object; from.get(object) == simdjson::SUCCESS) {
    for (const auto [key, value] : object) {
      if (const auto rest = path_to(target, value)) return weft::format(".{}{}", key, *rest);
    }
  } else if (simdjson::dom::array array; from.get(array) == simdjson::SUCCESS) {
    size_t index = 0;
    for (const Element item : array) {
      if (const auto rest = path_to(target, item)) return weft::format("[{}]{}", index, *rest);
      ++index;
    }
  }
  return std::nullopt;
}

}  // namespace

struct Json::Document {
  std::string source;
  simdjson::dom::document tree;
};

struct Json::Access {
  static Element element(const Json& json) { return std::bit_cast<Element>(json.element_); }

  static Json wrap(std::shared_ptr<const Document> document, Element element) {
    Json json;
    json.document_ = std::move(document);
    json.element_ = std::bit_cast<decltype(json.element_)>(element);
    return json;
  }

  template <class T>
  static T read(const Json& json, std::string_view expected) {
    T value{};
    if (element(json).get(value) != simdjson::SUCCESS) reject_type(json, expected);
    return value;
  }

  [[noreturn]] static void reject_type(const Json& json, std::string_view expected) {
    json.reject(weft::format("must be {}, not {}", expected, describe(element(json))));
  }
};

Json Json::parse(std::string_view text, std::string source) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail<IoError>("{} is UTF-16. Save it as UTF-8.", source);
  }
  const auto document = std::make_shared<Document>();
  document->source = std::move(source);
  const auto parse_tree = [&](std::string_view json) {
    simdjson::dom::parser parser;
    return parser.parse_into_document(document->tree, json.data(), json.size()).error();
  };
  simdjson::error_code error = parse_tree(text);
  if (error != simdjson::SUCCESS) error = parse_tree(without_python_extensions(text));
  if (error != simdjson::SUCCESS) {
    fail<IoError>("{} is not valid JSON: it is truncated or has a syntax error ({}).",
                  document->source, simdjson::error_message(error));
  }
  return Access::wrap(document, document->tree.root());
}

Json Json::from_file(const std::filesystem::path& path) {
  return parse(as_text(map_contents(path).bytes()), path.string());
}

bool Json::is_null() const { return Access::element(*this).is_null(); }
bool Json::is_bool() const { return Access::element(*this).is_bool(); }
bool Json::is_number() const { return number_of(Access::element(*this)).has_value(); }
bool Json::is_integer() const { return Access::element(*this).is_int64(); }
bool Json::is_string() const { return Access::element(*this).is_string() && !is_number(); }
bool Json::is_array() const { return Access::element(*this).is_array(); }
bool Json::is_object() const { return Access::element(*this).is_object(); }

template <>
bool Json::as() const {
  return Access::read<bool>(*this, "true or false");
}

template <>
double Json::as() const {
  const auto number = number_of(Access::element(*this));
  if (!number) Access::reject_type(*this, "a number");
  return *number;
}

template <>
float Json::as() const {
  return static_cast<float>(as<double>());
}

template <>
int64_t Json::as() const {
  const Element element = Access::element(*this);
  if (element.is_int64()) return element.get_int64().value_unsafe();
  const auto number = number_of(element);
  if (!number || std::trunc(*number) != *number) Access::reject_type(*this, "an integer");
  if (std::abs(*number) >= 0x1p63) Access::reject_type(*this, "an integer of 64 bits");
  return static_cast<int64_t>(*number);
}

template <>
int Json::as() const {
  const auto value = as<int64_t>();
  if (!std::in_range<int>(value)) Access::reject_type(*this, "an integer of 32 bits");
  return static_cast<int>(value);
}

template <>
std::string_view Json::as() const {
  if (is_number()) Access::reject_type(*this, "a string");
  return Access::read<std::string_view>(*this, "a string");
}

template <>
std::string Json::as() const {
  return std::string(as<std::string_view>());
}

Json Json::operator[](std::string_view key) const {
  Element member;
  if (Access::read<simdjson::dom::object>(*this, "an object")[key].get(member) !=
      simdjson::SUCCESS) {
    reject(weft::format("lacks the key \"{}\"", key));
  }
  return Access::wrap(document_, member);
}

std::optional<Json> Json::find(std::string_view key) const {
  Element member;
  const auto error = Access::read<simdjson::dom::object>(*this, "an object")[key].get(member);
  if (error != simdjson::SUCCESS || member.is_null()) return std::nullopt;
  return Access::wrap(document_, member);
}

std::vector<Json> Json::items() const {
  const auto array = Access::read<simdjson::dom::array>(*this, "a list");
  std::vector<Json> items;
  items.reserve(array.size());
  for (const Element item : array) items.push_back(Access::wrap(document_, item));
  return items;
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  const auto object = Access::read<simdjson::dom::object>(*this, "an object");
  std::vector<std::pair<std::string_view, Json>> members;
  members.reserve(object.size());
  for (const auto [key, value] : object) members.emplace_back(key, Access::wrap(document_, value));
  return members;
}

void Json::reject(std::string_view problem) const {
  std::string path = path_to(Access::element(*this), document_->tree.root()).value_or("");
  if (path.empty()) fail<IoError>("{} {}.", document_->source, problem);
  if (path[0] == '.') path.erase(0, 1);
  fail<IoError>("{}: \"{}\" {}.", document_->source, path, problem);
}

}  // namespace weft::io
