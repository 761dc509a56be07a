#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft::cli {

/// One line on stderr, drawn only on a terminal and erased when its task is done.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  /// `amount` is `done` and `total` in words. A `total` of 0 is unknown.
  void show(std::string_view task, uint64_t done, uint64_t total, std::string_view amount);
  void erase();

 private:
  bool enabled_;
  bool visible_ = false;
  std::chrono::steady_clock::time_point drawn_at_;
};

}  // namespace weft::cli
