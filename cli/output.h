#pragma once

#include <string_view>

#include "core/json_object.h"

namespace weft::cli {

/// Writes to stdout at once. Throws `IoError` if it cannot.
void print(std::string_view text);

/// Writes "weft: MESSAGE" to stderr, as one line.
void print_error(std::string_view message);

/// Raises unless `path` ends in .npy and can be written: before the work is done, not after it.
void check_npy_output(const std::string& path);

inline void print(const JsonObject& object) { print(object.text() + "\n"); }

}  // namespace weft::cli
