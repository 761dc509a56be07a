#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "io/http.h"

namespace weft::io {

/// Allows a few more tries after a failure, with growing pauses or those that the server asks for.
class Retries {
 public:
  /// Pauses and returns true. Returns false when the tries are spent, or the server asks for too
  /// long a wait. `on_tick` is called often meanwhile, and may throw.
  bool pause(const http::Response& failed, const std::function<void()>& on_tick);

 private:
  int used_ = 0;
};

/// The wait that a response names, in `RateLimit` or `Retry-After`.
std::optional<std::chrono::seconds> wait_asked_by(const http::Response& response);

/// Sleeps in short steps. Before each it lets the host interrupt, and calls `on_tick`.
void sleep_watchfully(std::chrono::milliseconds duration, const std::function<void()>& on_tick);

}  // namespace weft::io
