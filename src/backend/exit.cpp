#include "backend/exit.h"

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

#include "backend/forks.h"
#include "core/shutdown.h"

namespace weft::backend {
namespace {

struct Hooks {
  std::atomic<bool> exiting = false;
  std::mutex mutex;
  std::vector<const std::function<void()>*> live;
};

Hooks& hooks() {
  static auto* const never_destroyed = new Hooks();
  return *never_destroyed;
}

void run_hooks() {
  if (hooks().exiting.exchange(true) || drivers_are_inherited()) return;
  if (os::other_threads_were_ended()) return;
  const std::scoped_lock lock(hooks().mutex);
  for (const auto* finish : hooks().live) (*finish)();
}

}  // namespace

bool process_is_exiting() { return hooks().exiting || drivers_are_inherited(); }

void abandon(const void* object) noexcept {
  struct Link {
    const void* object;
    const Link* next;
  };
  static std::atomic<const Link*> latest = nullptr;
  if (auto* link = new (std::nothrow) Link{object, nullptr}) link->next = latest.exchange(link);
}

ExitHook::ExitHook(std::function<void()> finish) : finish_(std::move(finish)) {
  const std::scoped_lock lock(hooks().mutex);
  hooks().live.push_back(&finish_);
  move_ahead_of_driver();
}

ExitHook::~ExitHook() {
  const std::scoped_lock lock(hooks().mutex);
  std::erase(hooks().live, &finish_);
}

void ExitHook::move_ahead_of_driver() { std::atexit(run_hooks); }

}  // namespace weft::backend
