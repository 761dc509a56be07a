#include "backend/cpu/thread_pool.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <thread>

#include "core/awaited.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "core/log.h"

namespace weft::backend::cpu {
namespace {

// Longer than the gaps between the kernels of one decoding step, since waking a thread takes longer
// than many of those kernels.
constexpr std::chrono::microseconds spin_time{500};

/// That of the pool's job, while this thread runs one of its tasks.
thread_local const std::atomic<bool>* job_failed = nullptr;

/// Waits for `value` to differ from `old`. It yields while it spins, so that it costs little when
/// there are more threads than cores.
void await_change(const Awaited<uint32_t>& value, uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > deadline)
      value.wait(old);
    else
      std::this_thread::yield();
  }
}

/// A job ends when its tasks do. It never waits for a worker that claimed none, which the operating
/// system may not have scheduled at all.
class ThreadPool {
 public:
  /// False if the pool is busy.
  bool try_run(size_t threads, size_t tasks, detail::TaskFunction function, const void* context,
               bool unbounded) {
    if (busy_.exchange(true)) return false;
    if (threads != threads_) resize(threads);
    tasks_ = tasks;
    function_ = function;
    context_ = context;
    failed_ = false;
    unfinished_ = tasks;
    unclaimed_ = tasks;
    const uint32_t earlier_jobs = jobs_started_++;
    jobs_started_.notify_all();

    work(0);
    if (unbounded && has_interrupts()) watch_for_interrupt(earlier_jobs);
    await_change(jobs_finished_, earlier_jobs);

    const std::exception_ptr error = error_;
    error_ = nullptr;
    busy_ = false;
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  /// Threads are started as they are needed, and surplus ones sleep.
  void resize(size_t threads) {
    threads_ = threads;
    threads_.notify_all();
    try {
      for (; started_ < threads; ++started_) {
        std::thread([this, worker = started_] { serve(worker); }).detach();
      }
    } catch (const std::exception& error) {
      log(LogLevel::warning,
          weft::format("cpu: running on {} of {} threads: {}", started_, threads, error.what()));
    }
  }

  [[noreturn]] void serve(size_t worker) {
    while (true) {
      for (size_t threads = threads_; worker >= threads; threads = threads_) threads_.wait(threads);
      const uint32_t seen = jobs_started_;
      work(worker);
      await_change(jobs_started_, seen);
    }
  }

  // The job's fields are read only under a claim, which keeps that job from ending.
  void work(size_t worker) {
    size_t done = 0;
    size_t left = unclaimed_;
    while (left > 0 && worker < threads_) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      if (!failed_) run_task(tasks_ - left, worker);
      ++done;
      left = unclaimed_;
    }
    if (done > 0 && unfinished_.fetch_sub(done) == done) {
      ++jobs_finished_;
      jobs_finished_.notify_all();
    }
  }

  void run_task(size_t task, size_t worker) {
    job_failed = &failed_;
    try {
      if (worker == 0) check_interrupt();
      function_(context_, task, worker);
    } catch (...) {
      note_failure();
    }
    job_failed = nullptr;
  }

  /// Only the caller's thread hears of an interrupt, so it must not block while others work.
  void watch_for_interrupt(uint32_t earlier_jobs) {
    const auto started = std::chrono::steady_clock::now();
    try {
      while (jobs_finished_ == earlier_jobs) {
        if (std::chrono::steady_clock::now() < started + interrupt_interval) {
          std::this_thread::yield();
          continue;
        }
        check_interrupt_of_unbounded(started);
        std::this_thread::sleep_for(spin_time);
      }
    } catch (...) {
      note_failure();
    }
  }

  void note_failure() {
    if (!failed_.exchange(true)) error_ = std::current_exception();
  }

  size_t started_ = 1;  ///< The caller is the first.
  Awaited<size_t> threads_ = 1;
  size_t tasks_ = 0;
  detail::TaskFunction function_ = nullptr;
  const void* context_ = nullptr;
  std::exception_ptr error_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<size_t> unclaimed_ = 0;
  std::atomic<size_t> unfinished_ = 0;
  // Idle threads poll these, so they keep off the cache line that claims write to.
  alignas(64) Awaited<uint32_t> jobs_started_ = 0;
  Awaited<uint32_t> jobs_finished_ = 0;
};

ThreadPool& pool() {
  // Never destroyed: static destructors may still compute, and joining threads at exit can hang.
  static auto* const instance = new ThreadPool();
  return *instance;
}

}  // namespace

void check_cancelled(std::chrono::steady_clock::time_point started) {
  // The first failure is the one that the caller sees.
  if (job_failed != nullptr && *job_failed) throw Cancelled("cpu: another task has failed.");
  check_interrupt_of_unbounded(started);
}

void detail::run_tasks(size_t tasks, TaskFunction function, const void* context, bool unbounded) {
  const size_t threads = thread_count();
  if (tasks > 1 && threads > 1 && pool().try_run(threads, tasks, function, context, unbounded))
    return;
  for (size_t task = 0; task < tasks; ++task) {
    check_interrupt();
    function(context, task, 0);
  }
}

}  // namespace weft::backend::cpu
