#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "core/utf8.h"
#include "text/jinja/builtins.h"
#include "text/jinja/printing.h"

namespace weft::text::jinja {
namespace {

double calculate(std::string_view name, double left, double right) {
  if (name == "+") return left + right;
  if (name == "-") return left - right;
  if (name == "*" || name == "sign") return left * right;
  if (name == "**") return std::pow(left, right);
  if (right == 0) fail<ValueError>("division by zero");
  if (name == "/") return left / right;
  const double rest = std::fmod(left, right);
  const double remainder = rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
  return name == "%" ? remainder : std::round((left - remainder) / right);
}

/// Integers are computed as doubles, within the range where those are exact.
Value arithmetic(std::string_view name, const Value& left, const Value& right) {
  const double result = calculate(name, left.real(), right.real());
  const bool is_fraction = name == "/" || (name == "**" && right.real() < 0);
  if (is_fraction || !left.is_integer() || !right.is_integer()) return result;
  if (std::max({std::abs(left.real()), std::abs(right.real()), std::abs(result)}) >= 0x1p53) {
    fail<ValueError>("an integer is past 2^53");
  }
  return static_cast<int64_t>(result);
}

bool is_sequence(const Value& value) { return value.is(Type::string) || value.is_list(); }

Value concatenate(const Value& left, const Value& right) {
  if (left.is(Type::string)) return left.string() + right.string();
  List items = left.list();
  items.insert(items.end(), right.list().begin(), right.list().end());
  return {std::move(items), left.type()};
}

/// By doubling, so that a huge count meets the bound on size in a few steps.
Value repeat(const Value& sequence, int64_t count) {
  if (count <= 0) return sequence.is_list() ? Value(List(), sequence.type()) : Value("");
  const Value half = repeat(sequence, count / 2);
  const Value even = concatenate(half, half);
  return count % 2 == 0 ? even : concatenate(even, sequence);
}

bool contains(const Value& container, const Value& item) {
  if (container.is(Type::string))
    return search(container.string(), item.string()) != std::string::npos;
  return std::ranges::count(container.items(), item) > 0;
}

/// The positions that a slice selects.
std::vector<size_t> positions(int64_t length, const Value& start, const Value& stop, int64_t step) {
  if (step == 0) fail<ValueError>("a slice's step is zero");
  step = std::clamp(step, -length - 1, length + 1);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + length;
  const auto place = [&](const Value& bound, int64_t fallback) {
    if (bound.is(Type::none)) return fallback;
    return std::clamp(bound.integer() + (bound.integer() < 0 ? length : 0), lowest, highest);
  };
  const int64_t end = place(stop, step > 0 ? highest : lowest);
  std::vector<size_t> selected;
  for (int64_t i = place(start, step > 0 ? lowest : highest); step > 0 ? i < end : i > end;
       i += step) {
    selected.push_back(static_cast<size_t>(i));
  }
  return selected;
}

std::vector<std::string_view> characters_of(std::string_view text) {
  const Claim claim(text.size() * sizeof(std::string_view));
  std::vector<std::string_view> characters;
  characters.reserve(text.size());
  while (!text.empty()) characters.push_back(pop_character(text));
  return characters;
}

}  // namespace

Value apply_operator(std::string_view name, const Value& left, const Value& right) {
  if (name == "==") return left == right;
  if (name == "!=") return left != right;
  if (name == "<") return left < right;
  if (name == ">") return right < left;
  if (name == "<=") return left < right || left == right;
  if (name == ">=") return right < left || left == right;
  if (name == "in") return contains(right, left);
  if (name == "not in") return !contains(right, left);
  if (name == "~") return to_text(left) + to_text(right);
  if (name == "+" && is_sequence(left)) return concatenate(left, right);
  if (name == "*" && is_sequence(left)) return repeat(left, right.integer());
  if (name == "*" && is_sequence(right)) return repeat(right, left.integer());
  return arithmetic(name, left, right);
}

Value attribute(const Value& object, const std::string& name) {
  const auto method = find_method(object, name);
  return method ? *method : subscript(object, name);
}

Value subscript(const Value& object, const Value& key) {
  if (object.is(Type::undefined)) object.reject("something with items");
  if (object.is(Type::dict) || object.is(Type::name_space)) {
    if (const Value* value = find(object.dict(), key)) return *value;
  } else if (is_sequence(object) && key.is_integer()) {
    const int64_t length = object.length();
    const int64_t index = key.integer() + (key.integer() < 0 ? length : 0);
    if (index >= 0 && index < length) {
      const auto position = static_cast<size_t>(index);
      return object.is_list() ? object.list()[position] : characters_of(object.string())[position];
    }
  }
  return Value::undefined(to_text(key));
}

Value slice(const Value& object, const Value& start, const Value& stop, const Value& step) {
  if (!is_sequence(object)) object.reject("a list or a string");
  const auto selected =
      positions(object.length(), start, stop, step.is(Type::none) ? 1 : step.integer());
  if (object.is_list()) {
    List items;
    for (const size_t position : selected) items.push_back(object.list()[position]);
    return {std::move(items), object.type()};
  }
  const auto characters = characters_of(object.string());
  std::string text;
  for (const size_t position : selected) text += characters[position];
  return text;
}

}  // namespace weft::text::jinja
