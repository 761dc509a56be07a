#pragma once

// Settings of the whole process, for applications that embed Weft. Any thread may change them, and
// they come before the environment variables.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace weft {

/// Where compiled kernels are kept. By default `WEFT_CACHE`, else "weft" in the platform's cache.
std::filesystem::path cache_folder();
/// Holds for the devices that are opened afterwards. An empty path restores the default.
void set_cache_folder(const std::filesystem::path& folder);

enum class LogLevel : uint8_t { debug, warning };
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

/// Sends messages of every level to `sink` in place of stderr; an empty one restores stderr. It is
/// called from any thread, one call at a time, and must not use Weft. If it throws, the message
/// goes to stderr.
void set_log_sink(LogSink sink);

using KernelPrintSink = std::function<void(std::string_view line)>;

/// Sends the lines that kernels print to `sink`, without their line breaks, in place of stdout; an
/// empty one restores stdout. It is called on the thread that runs the kernel, and must not use
/// Weft. What it throws ends the run.
void set_kernel_print_sink(KernelPrintSink sink);

/// The threads that share the CPU's work, the caller's included. By default `WEFT_THREADS`, else
/// the cores that the process may use.
size_t thread_count();
/// Holds from the next kernel on. 0 restores the default. Throws ValueError above 1024.
void set_thread_count(size_t count);

}  // namespace weft
