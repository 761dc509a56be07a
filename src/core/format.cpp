#include "core/format.h"

#include <array>

#include "core/utf8.h"

namespace weft {
namespace {

std::string escaped(std::string_view message) {
  std::string text;
  for (const char c : message) {
    const unsigned byte = static_cast<uint8_t>(c);
    const bool is_c1 = byte >= 0x80 && byte < 0xa0 && text.ends_with('\xc2');
    if (is_c1) text.pop_back();
    if ((byte < ' ' && c != '\n' && c != '\t') || byte == 0x7f || is_c1) {
      text += weft::format("\\x{:02x}", byte);
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string presentable(std::string_view message) {
  // The start names the operation, and the end the way out.
  constexpr size_t end_bytes = 4096;
  if (message.size() <= 4 * end_bytes) return escaped(message);
  size_t from = end_bytes;
  size_t to = message.size() - end_bytes;
  for (int i = 0; i < 3 && is_continuation(message[from]); ++i) --from;
  for (int i = 0; i < 3 && is_continuation(message[to]); ++i) ++to;
  return weft::format("{}[{} more bytes]{}", escaped(message.substr(0, from)), to - from,
                      escaped(message.substr(to)));
}

std::string format_presentable(fmt::string_view pattern, fmt::format_args arguments) {
  return presentable(weft::vformat(pattern, arguments));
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
