#include "core/log.h"

#include <cstdio>
#include <mutex>
#include <string>

#include "core/format.h"
#include "core/os.h"

namespace weft {
namespace {

struct Logger {
  std::mutex mutex;
  LogSink sink;
};

Logger& logger() {
  // Never destroyed: the destructors of static objects may still log.
  static auto* const instance = new Logger();
  return *instance;
}

void write_to_stderr(LogLevel level, std::string_view message) {
  if (level == LogLevel::debug && os::environment("WEFT_LOG") != "debug") return;
  const std::string line = weft::format(
      "weft: {}{}\n", level == LogLevel::warning ? "warning: " : "", presentable(message));
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

void set_log_sink(LogSink sink) {
  const std::scoped_lock lock(logger().mutex);
  logger().sink.swap(sink);
}

void log(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(logger().mutex);
  if (!logger().sink) {
    write_to_stderr(level, message);
    return;
  }
  try {
    logger().sink(level, message);
  } catch (...) {
    // Destructors and drivers' callbacks log, and neither can take an exception.
    write_to_stderr(level, message);
  }
}

}  // namespace weft
