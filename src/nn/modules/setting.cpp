#include "weft/nn/setting.h"

#include <type_traits>

#include "core/format.h"
#include "weft/nn/pooling.h"

namespace weft::nn {
namespace {

std::string spell(std::monostate) { return "None"; }
std::string spell(bool flag) { return flag ? "True" : "False"; }
std::string spell(int64_t number) { return number == same_size ? "None" : std::to_string(number); }
std::string spell(const std::string& text) { return "'" + text + "'"; }

std::string spell(double number) {
  const std::string text = weft::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

template <class T>
std::string spell(const std::vector<T>& numbers) {
  std::vector<std::string> parts;
  parts.reserve(numbers.size());
  for (const T number : numbers) parts.push_back(spell(number));
  return "(" + join(parts) + (parts.size() == 1 ? ",)" : ")");
}

template <class T, class From>
std::optional<T> convert(const From& value) {
  constexpr bool integer = std::is_same_v<From, int64_t>;
  constexpr bool integers = std::is_same_v<From, std::vector<int64_t>>;
  if constexpr (std::is_same_v<T, From>) {
    return value;
  } else if constexpr (std::is_same_v<T, int> && integer) {
    if (std::in_range<int>(value)) return static_cast<int>(value);
  } else if constexpr (std::is_arithmetic_v<T> && integer) {
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<T, Padding> && std::is_same_v<From, std::string>) {
    return Padding(value);
  } else if constexpr (std::is_constructible_v<T, Sizes> && (integer || integers)) {
    return T(Sizes(value));
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    if constexpr (integer || std::is_same_v<From, double>) return T{static_cast<double>(value)};
    if constexpr (integers) return T(value.begin(), value.end());
  }
  return std::nullopt;
}

}  // namespace

Setting::Setting(const Sizes& sizes)
    : Setting(sizes.list().size() == 1 ? Setting(sizes.list()[0]) : Setting(sizes.list())) {}

Setting::Setting(const Padding& padding)
    : Setting(padding.name() != nullptr ? Setting(*padding.name()) : Setting(*padding.sizes())) {}

template <class T>
std::optional<T> Setting::as() const {
  return std::visit([](const auto& value) { return convert<T>(value); }, value_);
}

template std::optional<bool> Setting::as() const;
template std::optional<int> Setting::as() const;
template std::optional<int64_t> Setting::as() const;
template std::optional<double> Setting::as() const;
template std::optional<std::string> Setting::as() const;
template std::optional<Sizes> Setting::as() const;
template std::optional<Padding> Setting::as() const;
template std::optional<std::vector<double>> Setting::as() const;

std::string to_string(const Setting& setting) {
  return std::visit([](const auto& value) { return spell(value); }, setting.value());
}

std::string to_string(const Settings& settings) {
  std::vector<std::string> parts;
  for (const auto& [name, setting] : settings) parts.push_back(name + "=" + to_string(setting));
  return join(parts);
}

}  // namespace weft::nn
