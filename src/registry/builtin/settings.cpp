#include "registry/builtin/settings.h"

#include <algorithm>

#include "weft/nn/pooling.h"

namespace weft::registry {

Value value_of(const nn::Setting& setting) {
  return std::visit(
      []<class T>(const T& held) -> Value {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return {};
        } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
          return held;
        } else {
          return Values(held.begin(), held.end());
        }
      },
      setting.value());
}

nn::Setting setting_of(const Value& value) {
  if (value.empty()) return {};
  if (const auto* flag = value.get_if<bool>()) return *flag;
  if (const auto* integer = value.get_if<int64_t>()) return *integer;
  if (const auto* text = value.get_if<std::string>()) return *text;
  const auto* list = value.get_if<Values>();
  if (list == nullptr) return value.as<double>();
  if (std::ranges::any_of(*list, &Value::get_if<double>)) return value.as<std::vector<double>>();
  return sizes_in(*list);
}

std::vector<int64_t> sizes_in(const Values& list) {
  std::vector<int64_t> sizes;
  for (const Value& size : list) sizes.push_back(size.empty() ? nn::same_size : size.as<int64_t>());
  return sizes;
}

std::vector<Kind> kinds_like(const Value& usual) {
  if (usual.get_if<bool>()) return {Kind::boolean};
  if (usual.get_if<double>()) return {Kind::real, Kind::none};
  return {};
}

}  // namespace weft::registry
