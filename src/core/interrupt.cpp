#include "core/interrupt.h"

#include <exception>

namespace weft {
namespace {

HostHooks host;
thread_local bool put_off = false;

}  // namespace

void set_host_hooks(const HostHooks& hooks) { host = hooks; }

bool is_interruptible() {
  return host.check_interrupt != nullptr && !put_off && std::uncaught_exceptions() == 0;
}

void check_interrupt() {
  if (is_interruptible()) host.check_interrupt();
}

bool has_interrupts() { return host.check_interrupt != nullptr; }

void check_interrupt_of_unbounded(std::chrono::steady_clock::time_point started) {
  if (!has_interrupts() || std::uncaught_exceptions() != 0) return;
  if (!put_off || std::chrono::steady_clock::now() - started > std::chrono::seconds(1))
    host.check_interrupt();
}

Blocking::Blocking() : suspended_(host.suspend != nullptr && host.suspend()) {}

Blocking::~Blocking() {
  if (suspended_) host.resume();
}

std::unique_lock<std::mutex> lock_or_block(std::mutex& mutex) {
  if (std::unique_lock lock(mutex, std::try_to_lock); lock) return lock;
  const Blocking blocking;
  return std::unique_lock(mutex);
}

Uninterrupted::Uninterrupted(bool applies) : was_put_off_(put_off) { put_off |= applies; }
Uninterrupted::~Uninterrupted() { put_off = was_put_off_; }

}  // namespace weft
