#pragma once

// The process-wide threads that the CPU's work is spread over.

#include <chrono>
#include <cstddef>

#include "weft/settings.h"

namespace weft::backend::cpu {

namespace detail {
using TaskFunction = void (*)(const void* context, size_t task, size_t worker);
void run_tasks(size_t tasks, TaskFunction function, const void* context, bool unbounded);

template <class Body>
void call_body(const void* context, size_t task, size_t worker) {
  (*static_cast<const Body*>(context))(task, worker);
}
}  // namespace detail

/// Calls `body(task, worker)` for each task below `tasks`, and waits. Threads claim tasks in rising
/// order as they fall idle. `worker` numbers the thread, from 0: no two tasks of one call hold the
/// same one at once.
///
/// The first exception cancels the tasks not yet begun and is thrown here. A call that finds the
/// pool busy, nested or from another thread, runs all its tasks itself as worker 0.
template <class Body>
void parallel_for(size_t tasks, const Body& body) {
  detail::run_tasks(tasks, detail::call_body<Body>, &body, false);
}

/// The same for tasks that may never end by themselves, and that call `check_cancelled` now and
/// then. The host can interrupt them, on whichever thread they run.
template <class Body>
void parallel_for_unbounded(size_t tasks, const Body& body) {
  detail::run_tasks(tasks, detail::call_body<Body>, &body, true);
}

/// Throws if another task of this call has failed, or if the host interrupts the work.
void check_cancelled(std::chrono::steady_clock::time_point started);

}  // namespace weft::backend::cpu
