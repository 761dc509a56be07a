#pragma once

#include <string_view>

#include "core/json_object.h"

namespace weft::cli {

/// Writes to stdout at once. Throws `IoError` if it cannot.
void print(std::string_view text);

/// Writes "weft: MESSAGE" to stderr, as one line.
void print_error(std::string_view message);

inline void print(const JsonObject& object) { print(object.text() + "\n"); }

}  // namespace weft::cli
