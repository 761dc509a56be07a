#pragma once

// Only fmt's light header is included here; the heavy one is compiled once, in format.cpp.
#include <fmt/base.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "weft/dtype.h"
#include "weft/error.h"
#include "weft/shape.h"

namespace weft {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return weft::vformat(pattern.get(), fmt::make_format_args(arguments...));
}

/// A message may quote a file's contents. This escapes control characters, which would end a C
/// string or steer a terminal, and cuts the middle out of a very long text. Lines and tabs stay.
std::string presentable(std::string_view message);

std::string format_presentable(fmt::string_view pattern, fmt::format_args arguments);

/// Throws `E` with a formatted message.
template <class E, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw E(weft::format_presentable(pattern.get(), fmt::make_format_args(arguments...)));
}

/// "3.2 GiB", "512 B".
std::string format_bytes(uint64_t bytes);

std::string join(std::span<const std::string> parts, std::string_view separator = ", ");

}  // namespace weft

template <>
struct fmt::formatter<weft::DType> : fmt::formatter<fmt::string_view> {
  auto format(weft::DType dtype, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(weft::to_string(dtype), context);
  }
};

template <>
struct fmt::formatter<weft::Shape> : fmt::formatter<fmt::string_view> {
  auto format(const weft::Shape& shape, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(weft::to_string(shape), context);
  }
};
