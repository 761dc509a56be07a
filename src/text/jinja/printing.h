#pragma once

#include <optional>
#include <string>

#include "text/jinja/value.h"

namespace weft::text::jinja {

/// As Python's `str`. An undefined value is empty.
std::string to_text(const Value& value);

/// The arguments of Python's `json.dumps`.
struct JsonStyle {
  bool ensure_ascii = false;
  std::optional<std::string> indent = {};
  std::string item_separator = ", ";
  std::string key_separator = ": ";
  bool sort_keys = false;
};
std::string to_json(const Value& value, const JsonStyle& style);

}  // namespace weft::text::jinja
