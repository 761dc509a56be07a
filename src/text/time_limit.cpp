#include "text/time_limit.h"

#include <algorithm>
#include <string>

#include "weft/error.h"

namespace weft::text {
namespace {

using namespace std::chrono_literals;

constexpr size_t bytes_between_looks = 1 << 16;

thread_local TimeLimit* current_time_limit = nullptr;

}  // namespace

TimeLimit::TimeLimit(std::string_view problem, size_t input_bytes)
    : problem_(problem), left_(5s + 20us * static_cast<int64_t>(input_bytes)) {
  if (current_time_limit == nullptr) current_time_limit = this;
}

TimeLimit::~TimeLimit() {
  if (current_time_limit == this) current_time_limit = nullptr;
}

void TimeLimit::spend(size_t bytes) {
  TimeLimit* const limit = current_time_limit;
  if (limit == nullptr) return;
  limit->spent_ += bytes;
  if (limit->spent_ >= bytes_between_looks) limit->look_at_clock();
}

void TimeLimit::look_at_clock() {
  spent_ = 0;
  const Clock::time_point now = Clock::now();
  // A longer gap is that of a process that was suspended.
  left_ -= std::min<Clock::duration>(now - last_look_.value_or(now), 2s);
  last_look_ = now;
  if (left_ < 0s) throw ValueError(std::string(problem_));
}

}  // namespace weft::text
