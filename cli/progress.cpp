#include "cli/progress.h"

#include <indicators/progress_bar.hpp>
#include <iostream>

#include "core/format.h"
#include "core/os.h"

namespace weft::cli {
namespace {

constexpr auto redraw_interval = std::chrono::milliseconds(50);
constexpr size_t task_width = 32;  // with the bar and the amount, the line fits 80 columns

}  // namespace

ProgressLine::ProgressLine() : enabled_(os::stderr_is_terminal()) {}

void ProgressLine::show(std::string_view task, uint64_t done, uint64_t total,
                        std::string_view amount) {
  if (total > 0 && done >= total) return erase();
  const auto now = std::chrono::steady_clock::now();
  if (!enabled_ || (visible_ && now - drawn_at_ < redraw_interval)) return;
  erase();
  visible_ = true;
  drawn_at_ = now;

  namespace option = indicators::option;
  indicators::ProgressBar bar(option::Stream{std::cerr}, option::BarWidth{20},
                              option::PrefixText{format("{} ", task.substr(0, task_width))},
                              option::PostfixText{std::string(amount)});
  bar.set_progress(total > 0 ? 100 * done / total : 0);
  std::cerr << '\r' << std::flush;  // so that a warning is written over the bar, not after it
}

void ProgressLine::erase() {
  if (visible_) std::cerr << "\r\033[K" << std::flush;
  visible_ = false;
}

}  // namespace weft::cli
