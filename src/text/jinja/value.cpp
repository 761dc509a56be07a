#include "text/jinja/value.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/format.h"
#include "core/utf8.h"
#include "text/time_limit.h"

namespace weft::text::jinja {

struct Value::Body {
  /// Counts `part` as held by this.
  void hold(const Value& part) {
    constexpr int deepest = 64;
    if (part.is(Type::name_space) || part.is(Type::function))
      part.reject("data that can be stored");
    bytes += part.bytes();
    check_size(bytes);
    depth = std::max(depth, part.body_ ? part.body_->depth + 1 : 1);
    if (depth > deepest) fail<ValueError>("a value is nested more than {} deep", deepest);
  }

  std::string text = {};
  List items = {};
  Dict entries = {};
  Function function = {};
  size_t bytes = 0;
  int depth = 0;
  Claim claim = {};
};

Value::Value(Type type, Body body) : type_(type), body_(std::make_shared<Body>(std::move(body))) {
  const size_t parts = body_->items.size() + 2 * body_->entries.size();
  body_->claim.add(sizeof(Body) + body_->text.size() + parts * sizeof(Value));
}

Value::Value(std::string text) : Value(Type::string, {.text = std::move(text)}) {
  body_->bytes = body_->text.size();
  check_size(body_->bytes);
}

Value::Value(List items, Type type) : Value(type, {.items = std::move(items)}) {
  for (const Value& item : body_->items) body_->hold(item);
}

Value::Value(Dict entries, Type type) : Value(type, {.entries = std::move(entries)}) {
  for (const auto& [key, value] : body_->entries) {
    body_->hold(key);
    body_->hold(value);
  }
}

Value Value::none() { return {Type::none, {}}; }
Value Value::undefined(std::string name) { return {Type::undefined, {.text = std::move(name)}}; }
Value Value::function(Function body) { return {Type::function, {.function = std::move(body)}}; }

Value Value::from_json(const io::Json& json) {
  if (json.is_null()) return none();
  if (json.is_bool()) return json.as<bool>();
  if (json.is_integer()) return json.as<int64_t>();
  if (json.is_number()) return json.as<double>();
  if (json.is_string()) return json.as<std::string>();
  if (json.is_array()) {
    List items;
    for (const io::Json& item : json.items()) items.push_back(from_json(item));
    return items;
  }
  Dict entries;
  std::map<std::string_view, size_t> places;
  for (const auto& [key, value] : json.members()) {
    const auto [place, is_new] = places.try_emplace(key, entries.size());
    if (is_new) entries.emplace_back(key, Value());
    entries[place->second].second = from_json(value);
  }
  return entries;
}

void Value::reject(std::string_view wanted) const {
  constexpr std::array names = {
      "an undefined value", "none",   "a boolean", "an integer", "a float",
      "a string",           "a list", "a tuple",   "a dict",     "a namespace",
      "a function"};
  if (is(Type::undefined) && body_) {
    fail<ValueError>("\"{}\" is undefined, or is something that Weft lacks", body_->text);
  }
  fail<ValueError>("{} is not {}", names[static_cast<size_t>(type_)], wanted);
}

int64_t Value::integer() const {
  if (!is_integer()) reject("an integer");
  return std::get<int64_t>(number_);
}

double Value::real() const {
  if (!is_number()) reject("a number");
  return is_integer() ? static_cast<double>(integer()) : std::get<double>(number_);
}

const std::string& Value::string() const {
  if (!is(Type::string)) reject("a string");
  TimeLimit::spend(bytes());  // whoever asks for the text is about to read it
  return body_->text;
}

const List& Value::list() const {
  if (!is_list()) reject("a list");
  return body_->items;
}

const Dict& Value::dict() const {
  if (!is(Type::dict) && !is(Type::name_space)) reject("a dict");
  return body_->entries;
}

Value Value::call(const Arguments& arguments) const {
  if (!is(Type::function)) reject("a function");
  return body_->function(arguments);
}

void Value::set_attribute(const std::string& name, const Value& value) const {
  if (!is(Type::name_space)) reject("a namespace");
  Body().hold(value);
  assign(body_->entries, name, value);
}

bool Value::truth() const {
  if (is(Type::undefined) || is(Type::none)) return false;
  if (is(Type::name_space) || is(Type::function)) return true;
  return is_number() ? real() != 0 : body_->bytes > 0;
}

List Value::items() const {
  TimeLimit::spend(bytes());
  if (is_list()) return list();
  List items;
  if (is(Type::dict)) {
    for (const auto& entry : dict()) items.push_back(entry.first);
  } else if (is(Type::string)) {
    check_size(string().size() * sizeof(Value));
    for (std::string_view rest = string(); !rest.empty();) items.emplace_back(pop_character(rest));
  } else if (!is(Type::undefined)) {
    reject("iterable");
  }
  return items;
}

int64_t Value::length() const {
  if (is(Type::string)) return count_characters(string());
  return is_list() ? std::ssize(list()) : std::ssize(items());
}

size_t Value::bytes() const { return sizeof(Value) + (body_ ? body_->bytes : 0); }

bool Value::operator==(const Value& other) const {
  TimeLimit::spend(sizeof(Value));
  if (is_integer() && other.is_integer()) return integer() == other.integer();
  if (is_number() && other.is_number()) return real() == other.real();
  if (type_ != other.type_) return false;
  if (is(Type::string)) return string() == other.string();
  if (is_list()) return list() == other.list();
  if (!is(Type::dict)) return is(Type::undefined) || is(Type::none) || body_ == other.body_;
  return dict().size() == other.dict().size() &&
         std::ranges::all_of(dict(), [&](const auto& entry) {
           const Value* value = find(other.dict(), entry.first);
           return value != nullptr && *value == entry.second;
         });
}

bool Value::operator<(const Value& other) const {
  TimeLimit::spend(sizeof(Value));
  if (is(Type::string)) return string() < other.string();
  if (is_list()) return list() < other.list();
  return is_integer() && other.is_integer() ? integer() < other.integer() : real() < other.real();
}

const Value* find(const Dict& dict, const Value& key) {
  for (const auto& entry : dict) {
    if (entry.first == key) return &entry.second;
  }
  return nullptr;
}

void assign(Dict& dict, const Value& key, const Value& value) {
  for (auto& entry : dict) {
    if (entry.first != key) continue;
    entry.second = value;
    return;
  }
  dict.emplace_back(key, value);
}

Value Arguments::get(size_t position, std::string_view name, const Value& fallback) const {
  if (position < positional.size()) return positional[position];
  const Value* value = find(named, name);
  return value != nullptr ? *value : fallback;
}

void Arguments::allow(std::string_view callee,
                      const std::vector<std::string_view>& parameters) const {
  if (positional.size() > parameters.size()) {
    fail<ValueError>("{} takes at most {} arguments here", callee, parameters.size());
  }
  for (const auto& [name, value] : named) {
    if (std::ranges::count(parameters, name.string()) == 0) {
      fail<ValueError>("{} takes no argument \"{}\" here", callee, name.string());
    }
  }
}

}  // namespace weft::text::jinja
