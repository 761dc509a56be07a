#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include "backend/cpu/thread_pool.h"

namespace weft::backend::cpu {
namespace {

bool runs_each_task_once(size_t tasks) {
  std::vector<int> runs(tasks);
  parallel_for(tasks, [&](size_t task, size_t /*worker*/) { ++runs[task]; });
  return std::ranges::all_of(runs, [](int count) { return count == 1; });
}

TEST_CASE("cpu pool: each task runs once, over many short calls") {
  int failures = 0;
  for (size_t call = 0; call < 5000; ++call) failures += !runs_each_task_once(call % 37);
  CHECK(failures == 0);
}

TEST_CASE("cpu pool: no two tasks hold a worker at once") {
  std::vector<std::atomic<int>> holders(thread_count());
  std::atomic<int> clashes = 0;
  parallel_for(500, [&](size_t /*task*/, size_t worker) {
    clashes += holders.at(worker)++;
    std::this_thread::yield();
    --holders.at(worker);
  });
  CHECK(clashes == 0);
}

TEST_CASE("cpu pool: sleeping workers wake, and all take part") {
  CHECK(runs_each_task_once(8));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  std::atomic<size_t> arrived = 0;
  std::atomic<size_t> met = 0;
  parallel_for(thread_count(), [&](size_t /*task*/, size_t /*worker*/) {
    ++arrived;
    while (arrived < thread_count() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
    met += arrived == thread_count();
  });
  CHECK(met == thread_count());
}

TEST_CASE("cpu pool: an exception reaches the caller, and the pool goes on") {
  for (const size_t thrower : {0, 1, 50, 99}) {
    CHECK_THROWS_WITH_AS(parallel_for(100,
                                      [&](size_t task, size_t /*worker*/) {
                                        if (task == thrower) throw std::range_error("one task");
                                      }),
                         "one task", std::range_error);
    CHECK(runs_each_task_once(100));
  }
}

TEST_CASE("cpu pool: it follows the thread count up and down") {
  for (const size_t count : {5, 2, 1, 6}) {
    set_thread_count(count);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    std::vector<size_t> workers(20 * count);
    std::atomic<size_t> arrived = 0;
    parallel_for(workers.size(), [&](size_t task, size_t worker) {
      workers[task] = worker;
      ++arrived;
      while (arrived < count && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::yield();
      }
    });
    CHECK(std::ranges::max(workers) == count - 1);
  }
  set_thread_count(0);
}

TEST_CASE("cpu pool: calls may nest and may come from several threads") {
  std::atomic<int> failures = 0;
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int call = 0; call < 200; ++call) {
        parallel_for(
            5, [&](size_t /*task*/, size_t /*worker*/) { failures += !runs_each_task_once(9); });
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(failures == 0);
}

}  // namespace
}  // namespace weft::backend::cpu
