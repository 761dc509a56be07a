#include "backend/host_clock.h"

#include <chrono>

#include "core/format.h"
#include "core/log.h"

namespace weft::backend {

double HostClock::time(const std::function<void()>& queue_work) {
  device_.synchronize();
  const auto start = std::chrono::steady_clock::now();
  queue_work();
  device_.synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> HostClock::time_each(std::span<const Dispatch> dispatches) {
  std::call_once(warning_, [&] {
    log(LogLevel::warning,
        weft::format("{} has no timestamps, so kernels are timed by the host's clock, and each "
                     "time includes a submission and a wait.",
                     device_.info().id));
  });
  std::vector<double> seconds;
  for (const Dispatch& dispatch : dispatches) {
    seconds.push_back(time([&] { device_.submit({&dispatch, 1}); }));
  }
  return seconds;
}

}  // namespace weft::backend
