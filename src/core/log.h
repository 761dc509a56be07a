#pragma once

#include <string_view>

#include "weft/settings.h"

namespace weft {

/// Hands a line to the log sink. Without one it goes to stderr, where debug lines appear only under
/// `WEFT_LOG=debug`.
void log(LogLevel level, std::string_view message);

}  // namespace weft
