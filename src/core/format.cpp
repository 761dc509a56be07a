#include "core/format.h"

#include <fmt/format.h>

#include <array>

namespace weft {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string format_bytes(uint64_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) return weft::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return weft::format("{:.1f} {}", amount, units[unit]);
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

}  // namespace weft

// The formatters in format.h call this, and fmt's light header only declares it.
template fmt::appender
fmt::detail::native_formatter<fmt::string_view, char, fmt::detail::type::string_type>::format(
    const fmt::string_view&, fmt::context&) const;
