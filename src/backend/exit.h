#pragma once

// Static objects may hold a device until the process ends, and by then the driver may have torn
// itself down. So work is finished just before that, and the rest is left to the system.

#include <functional>

namespace weft::backend {

/// From the moment that this is true, the driver must not be called.
bool process_is_exiting();

/// Leaves an object to the end of the process, where a leak checker can still reach it.
void abandon(const void* object) noexcept;

/// Runs `finish` if the process exits while this object lives.
class ExitHook {
 public:
  explicit ExitHook(std::function<void()> finish);
  ExitHook(const ExitHook&) = delete;
  ExitHook& operator=(const ExitHook&) = delete;
  ~ExitHook();

  /// Exit handlers run last to first. This puts the hooks ahead of the statics that the driver has
  /// made so far, so it is called after steps that start up new parts of the driver.
  static void move_ahead_of_driver();

 private:
  std::function<void()> finish_;
};

}  // namespace weft::backend
