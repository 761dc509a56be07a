#pragma once

// How a host language lets its other threads run while Weft works, and stops a long wait.

#include <chrono>
#include <mutex>

namespace weft {

struct HostHooks {
  /// Called before planning or waiting. If it returns true, `resume` is called afterwards.
  bool (*suspend)() = nullptr;
  void (*resume)() = nullptr;
  /// Called often, on any thread. It throws to stop the work.
  void (*check_interrupt)() = nullptr;
};

/// For the whole process. Call it before any device is used.
void set_host_hooks(const HostHooks& hooks);

/// The longest that a wait should go between checks.
inline constexpr std::chrono::milliseconds interrupt_interval{20};

/// Whether `check_interrupt` can throw.
bool is_interruptible();
/// Throws whatever the host throws, if its user has asked to stop.
void check_interrupt();

/// Whether the host can interrupt at all.
bool has_interrupts();
/// For work that may never end: `Uninterrupted` holds only for a second after it has `started`.
void check_interrupt_of_unbounded(std::chrono::steady_clock::time_point started);

/// Marks a scope that may take long, or wait for a lock that such a scope holds.
class Blocking {
 public:
  Blocking();
  ~Blocking();
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;

 private:
  bool suspended_;
};

/// A lock of a mutex that is held while work is planned or queued.
class BlockingLock {
 public:
  explicit BlockingLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  Blocking blocking_;
  std::scoped_lock<std::mutex> lock_;
};

/// Locks a mutex that is seldom held for long, and counts as blocking only if it has to wait.
std::unique_lock<std::mutex> lock_or_block(std::mutex& mutex);

/// Puts off this thread's interrupts while it lives, for work that must not stop half way.
class Uninterrupted {
 public:
  explicit Uninterrupted(bool applies = true);
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

 private:
  bool was_put_off_;
};

}  // namespace weft
