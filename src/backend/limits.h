#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace weft::backend {

struct Limit {
  const char* name;
  uint64_t value;
};

/// Every limit that has a common name, at the value that WebGPU promises everywhere.
std::span<const Limit> portable_limits();

/// Throws ValueError, listing the names there are.
void check_limit_name(std::string_view name);

/// Whether a device whose limit is `offered` serves a program that needs `needed`.
bool limit_suffices(std::string_view name, uint64_t offered, uint64_t needed);

}  // namespace weft::backend
