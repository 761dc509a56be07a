#include "backend/cpu/thread_pool.h"

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <exception>
#include <system_error>
#include <thread>

#include "core/format.h"
#include "core/log.h"
#include "core/os.h"

namespace weft::backend::cpu {
namespace {

// Longer than the gaps between the kernels of one decoding step, since waking a thread takes longer
// than many of those kernels.
constexpr std::chrono::microseconds spin_time{500};
constexpr size_t max_threads = 1024;

size_t configured_threads() {
  const auto text = os::environment("WEFT_THREADS");
  if (!text) return static_cast<size_t>(os::usable_cores());
  size_t count = 0;
  const char* last = text->data() + text->size();
  const auto [end, error] = std::from_chars(text->data(), last, count);
  if (error != std::errc() || end != last || count == 0 || count > max_threads) {
    fail<ValueError>("WEFT_THREADS is '{}'. Set it to a number from 1 to {}, or unset it.", *text,
                     max_threads);
  }
  return count;
}

/// Waits for `value` to differ from `old`. It yields while it spins, so that it costs little when
/// there are more threads than cores.
void await_change(const std::atomic<uint32_t>& value, uint32_t old) {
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
  explicit ThreadPool(size_t threads) {
    try {
      for (size_t worker = 1; worker < threads; ++worker) {
        std::thread([this, worker] { serve(worker); }).detach();
      }
    } catch (const std::system_error& error) {
      log(LogLevel::warning,
          format("cpu: running on fewer than {} threads: {}", threads, error.what()));
    }
  }

  /// False if the pool is busy.
  bool try_run(size_t tasks, detail::TaskFunction function, const void* context) {
    if (busy_.exchange(true)) return false;
    tasks_ = tasks;
    function_ = function;
    context_ = context;
    failed_ = false;
    unfinished_ = tasks;
    unclaimed_ = tasks;
    const uint32_t earlier_jobs = jobs_started_++;
    jobs_started_.notify_all();

    work(0);
    await_change(jobs_finished_, earlier_jobs);

    const std::exception_ptr error = error_;
    error_ = nullptr;
    busy_ = false;
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  [[noreturn]] void serve(size_t worker) {
    while (true) {
      const uint32_t seen = jobs_started_;
      work(worker);
      await_change(jobs_started_, seen);
    }
  }

  // The job's fields are read only under a claim, which keeps that job from ending.
  void work(size_t worker) {
    size_t done = 0;
    size_t left = unclaimed_;
    while (left > 0) {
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
    try {
      function_(context_, task, worker);
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  size_t tasks_ = 0;
  detail::TaskFunction function_ = nullptr;
  const void* context_ = nullptr;
  std::exception_ptr error_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<size_t> unclaimed_ = 0;
  std::atomic<size_t> unfinished_ = 0;
  // Idle threads poll these, so they keep off the cache line that claims write to.
  alignas(64) std::atomic<uint32_t> jobs_started_ = 0;
  std::atomic<uint32_t> jobs_finished_ = 0;
};

ThreadPool& pool() {
  // Never destroyed: static destructors may still compute, and joining threads at exit can hang.
  static auto* const instance = new ThreadPool(thread_count());
  return *instance;
}

}  // namespace

size_t thread_count() {
  static const size_t count = configured_threads();
  return count;
}

void detail::run_tasks(size_t tasks, TaskFunction function, const void* context) {
  if (tasks > 1 && thread_count() > 1 && pool().try_run(tasks, function, context)) return;
  for (size_t task = 0; task < tasks; ++task) function(context, task, 0);
}

}  // namespace weft::backend::cpu
