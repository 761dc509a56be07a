#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "plan/plan.h"
#include "weft/profile.h"

namespace weft::plan {

/// Gathers the times of dispatches, from every device and thread, in bounded memory.
class Profiler {
 public:
  struct Limits {
    size_t events = 250'000;
    /// Past this many rows, new shapes share one row a kernel.
    size_t rows = 10'000;
  };

  /// One dispatch. Devices give only its length, so those of a run lie end to end.
  struct Event {
    size_t row = 0;
    size_t part = 0;   ///< Its place among the dispatches of its step.
    double start = 0;  ///< Seconds since the profiler was made.
    double seconds = 0;
    uint64_t step_bytes = 0;
  };

  struct Row {
    KernelProfile totals;
    std::vector<std::string> parts;  ///< The kernel of each dispatch of a call.
  };

  /// The time that one candidate took, over all the jobs of a problem.
  struct Trial {
    size_t candidates = 0;  ///< The most that one of those jobs had.
    uint64_t calls = 0;
    double seconds = 0;
  };

  struct Record {
    /// By device, problem and candidate.
    std::map<std::array<std::string, 3>, Trial> trials;
    std::vector<Row> rows;
    std::vector<Event> events;
    uint64_t dropped_events = 0;
  };

  explicit Profiler(Limits limits) : limits_(limits) {}

  /// The profiler that runs report to; null, at the cost of one atomic load, if there is none.
  static std::shared_ptr<Profiler> active();
  /// Throws ValueError if another is active.
  static void activate(std::shared_ptr<Profiler> profiler);
  /// Does nothing unless this is the active one.
  void deactivate() const;

  /// Runs the dispatches of `tasks`, waits for them, and records them.
  void submit(std::span<const backend::Dispatch> dispatches, std::span<const Task> tasks,
              const Snapshot& graph, backend::Device& device);

  Record record() const;

 private:
  using Clock = std::chrono::steady_clock;

  double now() const { return std::chrono::duration<double>(Clock::now() - origin_).count(); }
  size_t row_for(const std::string& device, const Task& task, std::string shape);

  Limits limits_;
  Clock::time_point origin_ = Clock::now();
  mutable std::mutex mutex_;
  Record record_;
  /// By device, the kernels of the dispatches, and shape.
  std::map<std::tuple<std::string, std::vector<std::string>, std::string>, size_t> row_numbers_;
};

}  // namespace weft::plan
