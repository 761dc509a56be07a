#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weft {

/// On Windows, a path made from a plain string would read it in a legacy encoding.
inline std::filesystem::path utf8_path(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

}  // namespace weft
