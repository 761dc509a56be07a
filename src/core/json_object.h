#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/format.h"

namespace weft {

/// The text of a JSON object, with its members in the order they were added.
class JsonObject {
 public:
  template <class T>
  JsonObject& add(std::string_view key, const T& value) {
    members_ += weft::format("{}{}: {}", members_.empty() ? "" : ", ", encode(key), encode(value));
    return *this;
  }

  std::string text() const { return "{" + members_ + "}"; }

 private:
  static std::string encode(std::string_view text);
  static std::string encode(const JsonObject& object) { return object.text(); }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  static std::string encode(Number number) {
    return std::isfinite(static_cast<double>(number)) ? weft::format("{}", number) : "null";
  }

  template <class T>
  static std::string encode(const std::vector<T>& items) {
    std::string text;
    for (const T& item : items) text += (text.empty() ? "" : ", ") + encode(item);
    return "[" + text + "]";
  }

  template <class T>
  static std::string encode(const std::optional<T>& value) {
    return value ? encode(*value) : "null";
  }

  std::string members_;
};

}  // namespace weft
