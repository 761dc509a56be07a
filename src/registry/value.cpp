#include "weft/registry/value.h"

#include <type_traits>

#include "core/format.h"
#include "registry/definition.h"
#include "weft/nn/setting.h"
#include "weft/ops/operand.h"

namespace weft::registry {
namespace {

template <class T, class... Types>
constexpr bool is_among = (std::is_same_v<T, Types> || ...);

template <class T>
constexpr bool is_vector = false;
template <class T>
constexpr bool is_vector<std::vector<T>> = true;

[[noreturn]] void refuse_value(const Value& value, std::string_view wanted) {
  fail<TypeError>("{} is not {}.", to_string(value), wanted);
}

template <class T>
const T& exactly(const Value& value, std::string_view wanted) {
  const T* held = value.get_if<T>();
  if (held == nullptr) refuse_value(value, wanted);
  return *held;
}

Scalar scalar_in(const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return *flag;
  if (const auto* integer = value.get_if<int64_t>()) return *integer;
  return exactly<double>(value, "a number");
}

int narrowed(int64_t number) {
  if (!std::in_range<int>(number)) fail<ValueError>("{} is out of range for an axis.", number);
  return static_cast<int>(number);
}

/// One item serves as a list of one.
template <class T>
std::vector<T> items_in(const Value& value) {
  const auto* list = value.get_if<Values>();
  if (list == nullptr) return {value.as<T>()};
  std::vector<T> items;
  items.reserve(list->size());
  for (const Value& item : *list) items.push_back(item.as<T>());
  return items;
}

template <class T>
std::string spell_value(const T& held) {
  std::vector<std::string> parts;
  if constexpr (std::is_same_v<T, std::monostate>) {
    return "None";
  } else if constexpr (is_among<T, bool, int64_t, double, std::string>) {
    return nn::to_string(nn::Setting(held));
  } else if constexpr (std::is_same_v<T, DType>) {
    return std::string(weft::to_string(held));
  } else if constexpr (std::is_same_v<T, Device>) {
    return held.id();
  } else if constexpr (std::is_same_v<T, random::Key>) {
    return weft::format("<Key {:016x}>", held.bits);
  } else if constexpr (std::is_same_v<T, Array>) {
    return weft::format("{}{}", held.dtype(), held.shape());
  } else if constexpr (std::is_same_v<T, Values>) {
    for (const Value& item : held) parts.push_back(to_string(item));
    return "(" + join(parts) + (parts.size() == 1 ? ",)" : ")");
  } else if constexpr (std::is_same_v<T, NamedValues>) {
    for (const auto& [name, item] : held) parts.push_back(name + ": " + to_string(item));
    return "{" + join(parts) + "}";
  } else if constexpr (std::is_same_v<T, Ref>) {
    return held.name.empty() ? "previous" : held.name;
  } else {
    return held.text;
  }
}

}  // namespace

Value::Value() = default;
Value::Value(bool flag) : variant_(flag) {}
Value::Value(int64_t number) : variant_(number) {}
Value::Value(double number) : variant_(number) {}
Value::Value(std::string text) : variant_(std::move(text)) {}
Value::Value(const char* text) : variant_(std::string(text)) {}
Value::Value(DType dtype) : variant_(dtype) {}
Value::Value(Device device) : variant_(std::move(device)) {}
Value::Value(random::Key key) : variant_(key) {}
Value::Value(Array array) : variant_(array.defined() ? Variant(std::move(array)) : Variant()) {}
Value::Value(Values list) : variant_(std::move(list)) {}
Value::Value(std::initializer_list<int64_t> integers)
    : variant_(Values(integers.begin(), integers.end())) {}
Value::Value(const Shape& shape) : variant_(Values(shape.begin(), shape.end())) {}
Value::Value(const std::vector<Array>& arrays) : variant_(Values(arrays.begin(), arrays.end())) {}
Value::Value(NamedValues dict) : variant_(std::move(dict)) {}
Value::Value(const std::vector<std::pair<std::string, Array>>& arrays)
    : variant_(NamedValues(arrays.begin(), arrays.end())) {}
Value::Value(Ref reference) : variant_(std::move(reference)) {}
Value::Value(Object object) : variant_(std::move(object)) {}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Array Value::array() const { return exactly<Array>(*this, "an array"); }
std::vector<Array> Value::arrays() const { return as<std::vector<Array>>(); }

template <class T>
T Value::convert() const {
  const auto* text = get_if<std::string>();
  if constexpr (std::is_same_v<T, bool>) {
    return exactly<bool>(*this, "a bool");
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return exactly<int64_t>(*this, "an integer");
  } else if constexpr (std::is_same_v<T, int>) {
    return narrowed(as<int64_t>());
  } else if constexpr (is_among<T, float, double>) {
    const Scalar number = scalar_in(*this);
    return std::visit([](auto held) { return static_cast<T>(held); }, number.value());
  } else if constexpr (is_among<T, std::string, std::string_view>) {
    return exactly<std::string>(*this, "a string");
  } else if constexpr (std::is_same_v<T, DType>) {
    return text ? parse_dtype(*text) : exactly<DType>(*this, "an element type");
  } else if constexpr (std::is_same_v<T, Device>) {
    if (empty()) return Device();
    return text ? Device::open(*text) : exactly<Device>(*this, "a device");
  } else if constexpr (std::is_same_v<T, random::Key>) {
    return exactly<random::Key>(*this, "a random key");
  } else if constexpr (std::is_same_v<T, Array>) {
    return empty() ? Array() : array();
  } else if constexpr (std::is_same_v<T, Scalar>) {
    return scalar_in(*this);
  } else if constexpr (std::is_same_v<T, Operand>) {
    return get_if<Array>() ? Operand(array()) : Operand(scalar_in(*this));
  } else if constexpr (std::is_same_v<T, Axes>) {
    return empty() ? Axes() : Axes(items_in<int>(*this));
  } else if constexpr (is_vector<T>) {
    return items_in<typename T::value_type>(*this);
  } else {
    return T(as<std::vector<int64_t>>());
  }
}

template bool Value::convert() const;
template int Value::convert() const;
template int64_t Value::convert() const;
template float Value::convert() const;
template double Value::convert() const;
template std::string Value::convert() const;
template std::string_view Value::convert() const;
template DType Value::convert() const;
template Device Value::convert() const;
template random::Key Value::convert() const;
template Array Value::convert() const;
template Scalar Value::convert() const;
template Operand Value::convert() const;
template Axes Value::convert() const;
template Shape Value::convert() const;
template nn::Sizes Value::convert() const;
template std::vector<int> Value::convert() const;
template std::vector<int64_t> Value::convert() const;
template std::vector<double> Value::convert() const;
template std::vector<Array> Value::convert() const;

std::string to_string(const Value& value) {
  return std::visit([](const auto& held) { return spell_value(held); }, value.variant());
}

Value map_leaves(const Value& value, const std::function<Value(const Value&)>& function) {
  if (const auto* list = value.get_if<Values>()) {
    Values mapped;
    for (const Value& item : *list) mapped.push_back(map_leaves(item, function));
    return mapped;
  }
  if (const auto* dict = value.get_if<NamedValues>()) {
    NamedValues mapped;
    for (const auto& [name, item] : *dict) mapped.emplace_back(name, map_leaves(item, function));
    return mapped;
  }
  return function(value);
}

void visit_leaves(const Value& value, const std::function<void(const Value&)>& function) {
  map_leaves(value, [&](const Value& leaf) {
    function(leaf);
    return Value();
  });
}

std::vector<Array> arrays_within(const Value& value) {
  std::vector<Array> arrays;
  visit_leaves(value, [&](const Value& leaf) {
    if (const auto* array = leaf.get_if<Array>()) arrays.push_back(*array);
  });
  return arrays;
}

}  // namespace weft::registry
