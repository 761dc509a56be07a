#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

enum class LogLevel : uint8_t { debug, warning };

/// Writes a line to stderr. Debug lines appear only under `WEFT_LOG=debug`.
void log(LogLevel level, std::string_view message);

}  // namespace weft
