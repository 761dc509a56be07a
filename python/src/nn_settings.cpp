#include "nn_settings.h"

#include "core/format.h"

namespace weft::python {
namespace {

std::optional<nn::Setting> as_sequence_setting(nb::handle sequence) {
  std::vector<int64_t> integers;
  std::vector<double> numbers;
  for (const nb::handle item : sequence) {
    const auto integer = item.is_none() ? nn::same_size : as_integer(item);
    if (!integer && !as_scalar(item)) return std::nullopt;
    if (integer) integers.push_back(*integer);
    numbers.push_back(integer ? static_cast<double>(*integer) : double(nb::float_(item)));
  }
  return integers.size() == numbers.size() ? nn::Setting(integers) : nn::Setting(numbers);
}

template <class T>
nb::object from_setting(const T& value) {
  if constexpr (std::is_same_v<T, std::monostate>) {
    return nb::none();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return value == nn::same_size ? nb::none() : nb::cast(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return nb::cast(value);
  } else {
    nb::list items;
    for (const auto item : value) items.append(from_setting(item));
    return nb::tuple(items);
  }
}

}  // namespace

nn::Setting to_setting(const std::string& kind, const std::string& name, nb::handle value) {
  if (value.is_none()) return {};
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (const auto scalar = as_scalar(value)) {
    return std::visit([](auto number) { return nn::Setting(number); }, scalar->value());
  }
  if (PySequence_Check(value.ptr()) != 0) {
    if (auto setting = as_sequence_setting(value)) return *std::move(setting);
  }
  fail<TypeError>("{}: {} cannot be a {}.", kind, name, python::type_name(value));
}

nn::Settings to_settings(const std::string& kind, const nb::dict& values) {
  nn::Settings settings;
  for (const auto [key, value] : values) {
    const auto name = nb::cast<std::string>(key);
    settings.emplace_back(name, to_setting(kind, name, value));
  }
  return settings;
}

SettingsDict to_dict(const nn::Settings& settings) {
  nb::dict values;
  for (const auto& [name, setting] : settings) {
    values[name.c_str()] =
        std::visit([](const auto& x) { return from_setting(x); }, setting.value());
  }
  return SettingsDict(values);
}

}  // namespace weft::python
