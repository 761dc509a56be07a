#pragma once

#include <functional>
#include <string_view>

namespace weft {

using KernelPrintSink = std::function<void(std::string_view line)>;

/// Sends the lines that kernels print to `sink`, without their line breaks, in place of stdout; an
/// empty one restores stdout. It is called on the thread that runs the kernel, and must not use
/// Weft. What it throws ends the run.
void set_kernel_print_sink(KernelPrintSink sink);

}  // namespace weft
