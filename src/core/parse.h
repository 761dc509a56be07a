#pragma once

// Reading the short texts of settings.

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// Nothing unless all of `text` is a decimal number that `Integer` holds.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer number = 0;
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

/// A switch is on if it is set to anything but 0.
inline bool parse_switch(const std::optional<std::string>& text) { return text && *text != "0"; }

/// The parts of `text` between its commas. A last comma is allowed.
inline std::vector<std::string_view> parse_list(std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

}  // namespace weft
