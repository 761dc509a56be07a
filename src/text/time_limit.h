#pragma once
// Templates and regular expressions come with a model, and are programs that may never end.

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

namespace weft::text {

/// Bounds the time of this thread's work while it lives. Within another, it has no effect.
class TimeLimit {
 public:
  /// It allows 5 seconds, and more for a long input. `problem` is the message of the ValueError.
  explicit TimeLimit(std::string_view problem, size_t input_bytes = 0);
  ~TimeLimit();
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;

  /// Notes work on about so many bytes, and now and then looks at the clock.
  static void spend(size_t bytes);

 private:
  using Clock = std::chrono::steady_clock;

  void look_at_clock();

  std::string_view problem_;
  Clock::duration left_;
  std::optional<Clock::time_point> last_look_;
  size_t spent_ = 0;
};

}  // namespace weft::text
