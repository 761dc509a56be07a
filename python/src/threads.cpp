// The GIL, Ctrl-C, and threads that outlive the interpreter.

#include <atomic>
#include <chrono>
#include <thread>

#include "binding.h"
#include "core/fork.h"
#include "core/format.h"
#include "core/interrupt.h"

namespace weft::python {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Set while this thread has given up the GIL to work in Weft.
thread_local PyThreadState* suspended = nullptr;
thread_local bool in_signal_handler = false;
std::atomic<int> threads_at_work = 0;
std::atomic<bool> python_has_ended = false;
/// A thread that was at work did not follow the fork, and its locks will never be released.
std::atomic<bool> forked_during_work = false;
unsigned long main_thread = 0;

[[noreturn]] void park() {
  while (true) std::this_thread::sleep_for(1h);
}

/// Python ends a daemon thread that asks for the GIL too late by unwinding its stack, which aborts
/// the process at the first destructor. The thread is put to sleep instead.
template <class Acquire>
void acquire_or_park(const Acquire& acquire) {
  struct Parking {
    bool unwinding = true;
    ~Parking() {
      if (unwinding) park();
    }
  } parking;
  if (python_has_ended) return;
  acquire();
  parking.unwinding = false;
}

void release_gil() {
  ++threads_at_work;
  suspended = PyEval_SaveThread();
}

void resume() {
  PyThreadState* const state = std::exchange(suspended, nullptr);
  --threads_at_work;
  acquire_or_park([state] { PyEval_RestoreThread(state); });
}

bool suspend() {
  if (suspended != nullptr || python_has_ended || PyGILState_GetThisThreadState() == nullptr) {
    return false;
  }
  if (forked_during_work) {
    fail<DeviceError>(
        "this process was forked while another thread was working in Weft, so it cannot use Weft. "
        "Start processes with spawn, as multiprocessing.get_context(\"spawn\") does.");
  }
  if (in_signal_handler) {
    fail<DeviceError>(
        "a signal handler cannot evaluate arrays while it interrupts an evaluation. Set a flag or "
        "raise in the handler, and do the work afterwards.");
  }
  // The stable ABI has no other way to ask whether this thread holds the GIL.
  const PyGILState_STATE before = PyGILState_Ensure();
  PyGILState_Release(before);
  if (before == PyGILState_UNLOCKED) return false;
  release_gil();
  return true;
}

void run_signal_handlers() {
  if (suspended == nullptr) return;
  if (python_has_ended) fail<Cancelled>("Python is exiting.");
  if (PyThread_get_thread_ident() != main_thread) return;

  // Rarely, because taking the GIL from a busy thread costs 5 ms.
  static Clock::time_point next_check;
  if (Clock::now() < next_check) return;
  const WithGil held;
  in_signal_handler = true;
  const int status = PyErr_CheckSignals();
  in_signal_handler = false;
  next_check = Clock::now() + 100ms;
  if (status != 0) throw nb::python_error();
}

/// Daemon threads must leave the drivers before the process tears those down.
void stop_threads_at_work() {
  python_has_ended = true;
  const auto deadline = Clock::now() + 5s;
  while (threads_at_work > 0 && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

}  // namespace

WithoutGil::WithoutGil() : released_(suspend()) {}

WithoutGil::~WithoutGil() {
  if (released_) resume();
}

WithGil::WithGil() : suspended_(suspended), state_() {
  if (suspended_ != nullptr) resume();
  acquire_or_park([this] { state_ = PyGILState_Ensure(); });
  python_was_running_ = Py_IsInitialized() != 0;
}

WithGil::~WithGil() {
  // Python began to exit during a callback, and is unwinding this thread, which has no GIL.
  if (python_was_running_ && Py_IsInitialized() == 0) park();
  PyGILState_Release(state_);
  if (suspended_ != nullptr) release_gil();
}

void bind_threads(nb::module_& /*module*/) {
  main_thread = nb::cast<decltype(main_thread)>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  set_host_hooks({.suspend = suspend, .resume = resume, .check_interrupt = run_signal_handlers});
  os::on_fork([] { forked_during_work = forked_during_work || threads_at_work.exchange(0) > 0; });
  Py_AtExit(stop_threads_at_work);
}

}  // namespace weft::python
