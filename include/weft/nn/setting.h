#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weft/nn/convolution.h"
#include "weft/nn/sizes.h"

namespace weft::nn {

/// An argument that a layer keeps, such as its stride. An empty one is Python's None.
class Setting {
 public:
  using Value = std::variant<std::monostate, bool, int64_t, double, std::string,
                             std::vector<int64_t>, std::vector<double>>;

  Setting() = default;
  Setting(bool flag) : value_(flag) {}
  template <std::integral T>
  Setting(T number) : value_(static_cast<int64_t>(number)) {}
  Setting(double number) : value_(number) {}
  Setting(std::string text) : value_(std::move(text)) {}
  Setting(const char* text) : value_(std::string(text)) {}
  Setting(std::vector<int64_t> numbers) : value_(std::move(numbers)) {}
  Setting(std::vector<double> numbers) : value_(std::move(numbers)) {}
  Setting(const Sizes& sizes);
  Setting(const Padding& padding);
  template <class T>
  Setting(const std::optional<T>& value) : Setting(value ? Setting(*value) : Setting()) {}

  const Value& value() const { return value_; }
  bool empty() const { return value_.index() == 0; }

  /// Nothing if it is no `T`: bool, int, int64_t, double, std::string, Sizes, Padding or
  /// std::vector<double>.
  template <class T>
  std::optional<T> as() const;

  friend bool operator==(const Setting&, const Setting&) = default;

 private:
  Value value_;
};

using Settings = std::vector<std::pair<std::string, Setting>>;

/// As Python prints it: "(3, 3)", "'same'", "None".
std::string to_string(const Setting& setting);
/// "stride=2, bias=True".
std::string to_string(const Settings& settings);

}  // namespace weft::nn
