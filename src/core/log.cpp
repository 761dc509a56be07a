#include "core/log.h"

#include <cstdio>
#include <string>

#include "core/format.h"
#include "core/os.h"

namespace weft {

void log(LogLevel level, std::string_view message) {
  if (level == LogLevel::debug && os::environment("WEFT_LOG") != "debug") return;
  const std::string line =
      weft::format("weft: {}{}\n", level == LogLevel::warning ? "warning: " : "", message);
  // One call, so lines from several threads do not mix.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace weft
