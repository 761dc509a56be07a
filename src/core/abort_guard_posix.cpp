#include <csetjmp>
#include <csignal>
#include <mutex>
#include <utility>

#include "core/abort_guard.h"

namespace weft::os {
namespace {

thread_local sigjmp_buf* landing = nullptr;
struct sigaction earlier_action;

/// POSIX lets a handler end an abort by not returning.
void on_abort(int signal) {
  if (landing != nullptr) siglongjmp(*landing, 1);
  ::sigaction(signal, &earlier_action, nullptr);
  std::raise(signal);
}

}  // namespace

void watch_for_aborts() {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  struct sigaction ours{};
  ours.sa_handler = on_abort;
  // The signal stays unblocked, so a guarded call need not save the mask, which is a system call.
  ours.sa_flags = SA_NODEFER;
  struct sigaction found{};
  ::sigaction(SIGABRT, &ours, &found);
  if (found.sa_handler != on_abort) earlier_action = found;
}

bool survives_abort(void (*call)(const void* context), const void* context) {
  sigjmp_buf here;
  sigjmp_buf* const outer = std::exchange(landing, &here);
  if (sigsetjmp(here, 0) != 0) {
    landing = outer;
    return false;
  }
  call(context);
  landing = outer;
  return true;
}

}  // namespace weft::os
