#include "io/json.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/format.h"

namespace weft::io {
namespace {

using JsonKind = JsonTree::Kind;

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

JsonKind kind_of(const Json& json) { return json.tree().kind(json.node()); }

std::optional<double> number_of(const Json& json) {
  const JsonKind kind = kind_of(json);
  if (kind == JsonKind::integer || kind == JsonKind::number) return json.tree().number(json.node());
  if (kind != JsonKind::string) return std::nullopt;
  const std::string_view text = json.tree().string(json.node());
  return text.starts_with(mark) ? non_finite_named(text.substr(mark.size())) : std::nullopt;
}

std::string describe(const Json& json) {
  constexpr size_t longest = 60;
  if (json.is_array()) return "a list";
  if (json.is_object()) return "an object";
  if (kind_of(json) == JsonKind::string && json.is_number()) {
    return std::string(json.tree().string(json.node()).substr(mark.size()));
  }
  const std::string text = json.tree().spelling(json.node());
  return text.size() <= longest ? text : "a long string";
}

[[noreturn]] void reject_type(const Json& json, std::string_view expected) {
  json.reject(weft::format("must be {}, not {}", expected, describe(json)));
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
std::optional<std::string> path_to(JsonTree::Node target, JsonTree::Node from,
                                   const JsonTree& tree) {
  if (from == target) return "";
  if (tree.kind(from) == JsonKind::object) {
    for (const auto& [key, value] : tree.members(from)) {
      if (const auto rest = path_to(target, value, tree)) return weft::format(".{}{}", key, *rest);
    }
  } else if (tree.kind(from) == JsonKind::array) {
    size_t index = 0;
    for (const JsonTree::Node item : tree.items(from)) {
      if (const auto rest = path_to(target, item, tree))
        return weft::format("[{}]{}", index, *rest);
      ++index;
    }
  }
  return std::nullopt;
}

}  // namespace

Json Json::parse(std::string_view text, std::string source) {
  std::string problem;
  auto tree = parse_json_tree(text, problem);
  if (!tree) tree = parse_json_tree(without_python_extensions(text), problem);
  if (!tree) {
    fail<IoError>("{} is not valid JSON: it is truncated or has a syntax error ({}).", source,
                  problem);
  }
  const JsonTree::Node root = tree->root();
  return {std::make_shared<const Document>(Document{std::move(source), std::move(tree)}), root};
}

bool Json::is_null() const { return kind_of(*this) == JsonKind::null; }
bool Json::is_bool() const { return kind_of(*this) == JsonKind::boolean; }
bool Json::is_number() const { return number_of(*this).has_value(); }
bool Json::is_integer() const { return kind_of(*this) == JsonKind::integer; }
bool Json::is_string() const { return kind_of(*this) == JsonKind::string && !is_number(); }
bool Json::is_array() const { return kind_of(*this) == JsonKind::array; }
bool Json::is_object() const { return kind_of(*this) == JsonKind::object; }

template <>
bool Json::as() const {
  if (!is_bool()) reject_type(*this, "true or false");
  return tree().boolean(node_);
}

template <>
double Json::as() const {
  const auto number = number_of(*this);
  if (!number) reject_type(*this, "a number");
  return *number;
}

template <>
float Json::as() const {
  return static_cast<float>(as<double>());
}

template <>
int64_t Json::as() const {
  if (is_integer()) return tree().integer(node_);
  const auto number = number_of(*this);
  if (!number || std::trunc(*number) != *number) reject_type(*this, "an integer");
  if (std::abs(*number) >= 0x1p63) reject_type(*this, "an integer of 64 bits");
  return static_cast<int64_t>(*number);
}

template <>
int Json::as() const {
  const auto value = as<int64_t>();
  if (!std::in_range<int>(value)) reject_type(*this, "an integer of 32 bits");
  return static_cast<int>(value);
}

template <>
std::string_view Json::as() const {
  if (!is_string()) reject_type(*this, "a string");
  return tree().string(node_);
}

template <>
std::string Json::as() const {
  return std::string(as<std::string_view>());
}

Json Json::operator[](std::string_view key) const {
  if (!is_object()) reject_type(*this, "an object");
  const auto member = tree().member(node_, key);
  if (!member) reject(weft::format("lacks the key \"{}\"", key));
  return {document_, *member};
}

std::optional<Json> Json::find(std::string_view key) const {
  if (!is_object()) reject_type(*this, "an object");
  const auto member = tree().member(node_, key);
  if (!member || tree().kind(*member) == JsonKind::null) return std::nullopt;
  return Json(document_, *member);
}

std::vector<Json> Json::items(size_t most) const {
  if (!is_array()) reject_type(*this, "a list");
  const auto nodes = tree().items(node_);
  if (nodes.size() > most) reject(weft::format("has more than {} items", most));
  std::vector<Json> items;
  items.reserve(nodes.size());
  for (const JsonTree::Node item : nodes) items.push_back({document_, item});
  return items;
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  if (!is_object()) reject_type(*this, "an object");
  const auto nodes = tree().members(node_);
  std::vector<std::pair<std::string_view, Json>> members;
  members.reserve(nodes.size());
  for (const auto& [key, value] : nodes) members.emplace_back(key, Json(document_, value));
  return members;
}

void Json::reject(std::string_view problem) const {
  std::string path = path_to(node_, tree().root(), tree()).value_or("");
  if (path.empty()) fail<IoError>("{} {}.", document_->source, problem);
  if (path[0] == '.') path.erase(0, 1);
  fail<IoError>("{}: \"{}\" {}.", document_->source, path, problem);
}

}  // namespace weft::io
