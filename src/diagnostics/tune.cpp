#include "weft/tune.h"

#include <algorithm>

#include "core/format.h"
#include "diagnostics/timing.h"
#include "ops/internals.h"
#include "plan/engine.h"
#include "plan/profiler.h"
#include "plan/winners.h"

namespace weft {
namespace {

using plan::Profiler;
using Trials = decltype(Profiler::Record::trials);

constexpr int runs = 5;
/// An idle GPU lowers its clocks, and compiling leaves it idle.
constexpr double load_seconds = 0.1;
/// A smaller gain may be noise.
constexpr double clear_gain = 0.97;

/// Puts the engine's options back, which also makes it read the winners.
class Session {
 public:
  Session(const Device& device, const std::function<void()>& workload)
      : device_(device), workload_(workload), saved_(Internals::engine(device).options()) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { Internals::engine(device_).set_options(saved_); }

  /// The fastest of some runs for each problem.
  Trials measure(std::optional<size_t> candidate) const {
    plan::Options options = saved_;
    options.tuning = false;
    options.candidate = candidate;
    Internals::engine(device_).set_options(options);
    run_once();
    for (double loaded = 0; loaded < load_seconds;) {
      loaded += diagnostics::seconds_of([&] {
        workload_();
        device_.synchronize();
      });
    }
    Trials best = run_once();
    for (int run = 1; run < runs; ++run) {
      for (const auto& [name, trial] : run_once()) {
        double& seconds = best.try_emplace(name, trial).first->second.seconds;
        seconds = std::min(seconds, trial.seconds);
      }
    }
    std::erase_if(best, [&](const auto& entry) { return entry.first[0] != device_.id(); });
    return best;
  }

 private:
  Trials run_once() const {
    const auto profiler = std::make_shared<Profiler>(Profiler::Limits{.events = 0});
    Profiler::activate(profiler);
    try {
      workload_();
    } catch (...) {
      profiler->deactivate();
      throw;
    }
    profiler->deactivate();
    return profiler->record().trials;
  }

  const Device& device_;
  const std::function<void()>& workload_;
  plan::Options saved_;
};

/// The jobs of a problem may differ in what they take by default, and that mixture is the one to
/// beat.
struct Baseline {
  TunedProblem result;
  uint64_t calls = 0;
  double seconds = 0;
};

void consider(Baseline& baseline, const std::string& candidate, const Profiler::Trial& trial) {
  if (trial.calls != baseline.calls) return;  // it does not suit every job of the problem
  TunedProblem& result = baseline.result;
  double& seconds = result.seconds.try_emplace(candidate, trial.seconds).first->second;
  seconds = std::min(seconds, trial.seconds);
}

/// Only after the last round, which may still lower the usual kernel's time.
void pick_winner(TunedProblem& result) {
  const auto fastest =
      std::ranges::min_element(result.seconds, {}, [](const auto& entry) { return entry.second; });
  if (fastest->second < clear_gain * result.seconds[result.usual]) result.winner = fastest->first;
}

}  // namespace

std::vector<TunedProblem> tune(const Device& device, const std::function<void()>& workload,
                               const std::function<bool(int64_t, int64_t)>& on_progress) {
  if (!workload) fail<ValueError>("tune: the workload is empty. Give one that queues the work.");
  const Session session(device, workload);
  std::map<std::string, Baseline> problems;
  size_t rounds = 0;
  for (const auto& [name, trial] : session.measure({})) {
    Baseline& baseline = problems[name[1]];
    baseline.result.problem = name[1];
    baseline.result.winner = baseline.result.usual = baseline.calls == 0 ? name[2] : "several";
    baseline.calls += trial.calls;
    baseline.seconds += trial.seconds;
    rounds = std::max(rounds, trial.candidates);
  }
  for (auto& [name, baseline] : problems)
    baseline.result.seconds[baseline.result.usual] = baseline.seconds;
  for (size_t round = 0; round < rounds; ++round) {
    for (const auto& [name, trial] : session.measure(round)) {
      if (problems.contains(name[1])) consider(problems[name[1]], name[2], trial);
    }
    if (on_progress &&
        !on_progress(static_cast<int64_t>(round) + 1, static_cast<int64_t>(rounds))) {
      fail<Cancelled>("tune: cancelled. Nothing was stored.");
    }
  }

  std::vector<TunedProblem> results;
  plan::Winners winners;
  for (auto& [name, baseline] : problems) {
    pick_winner(baseline.result);
    // Other sizes of the class may take another kernel by default, so that is left open.
    winners[name] = baseline.result.winner == baseline.result.usual ? "" : baseline.result.winner;
    results.push_back(baseline.result);
  }
  if (!winners.empty()) plan::store_winners(device.info(), winners);
  return results;
}

}  // namespace weft
