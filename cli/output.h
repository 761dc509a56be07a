#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/format.h"

namespace weft::cli {

/// Writes to stdout at once. Throws `IoError` if it cannot.
void print(std::string_view text);

/// Writes "weft: MESSAGE" to stderr, as one line.
void print_error(std::string_view message);

/// The text of a JSON object, with its members in the order they were added.
class JsonObject {
 public:
  template <class T>
  JsonObject& add(std::string_view key, const T& value) {
    members_ += format("{}{}: {}", members_.empty() ? "" : ", ", encode(key), encode(value));
    return *this;
  }

  std::string text() const { return "{" + members_ + "}"; }

 private:
  static std::string encode(std::string_view text);
  static std::string encode(const JsonObject& object) { return object.text(); }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  static std::string encode(Number number) {
    return std::isfinite(static_cast<double>(number)) ? format("{}", number) : "null";
  }

  template <class T>
  static std::string encode(const std::vector<T>& items) {
    std::string text;
    for (const T& item : items) text += (text.empty() ? "" : ", ") + encode(item);
    return "[" + text + "]";
  }

  std::string members_;
};

inline void print(const JsonObject& object) { print(object.text() + "\n"); }

}  // namespace weft::cli
