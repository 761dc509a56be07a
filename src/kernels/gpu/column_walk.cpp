#include "kernels/gpu/column_walk.h"

#include <algorithm>

#include "kernels/gpu/values.h"
#include "kernels/job_queries.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

constexpr int64_t largest_window = 256;
constexpr uint32_t max_taps = 8;
/// Runs side by side in a group whose teams split the rows: a whole subgroup reads one line.
constexpr uint32_t runs_per_group = 32;
/// Loads in flight for each thread of such a team.
constexpr uint32_t steps_per_round = 8;

uint32_t pick_width(const Job& job, int term, const Launcher& launcher) {
  const uint32_t widest = widest_load(job, job.terms[term].args[0]);
  return run_width(job, outer_axes(job), launcher.unroll(widest));
}

Team pick_team(const Job& job, uint32_t width, const Launcher& launcher) {
  const uint32_t threads = launcher.default_threads();
  const int64_t runs = extent(job, outer_axes(job)) / width;
  const bool runs_fill_gpu = runs >= launcher.compute_units() * threads * 4;
  if (ColumnWalk::is_window(job) || runs_fill_gpu) return {1, threads};
  const uint32_t size = power_of_two_for(extent(job, job.inner) / 4,
                                         threads / power_of_two_for(runs, runs_per_group));
  return {size, threads / size};
}

uint32_t count_taps(const Job& job, const Launcher& launcher) {
  if (!ColumnWalk::is_window(job)) return 0;
  const int64_t taps = job.domain[last_axis(job.inner)];
  return taps <= launcher.unroll(max_taps) ? static_cast<uint32_t>(taps) : 0;
}

}  // namespace

bool ColumnWalk::is_window(const Job& job) {
  return has_windows(job) && extent(job, job.inner) <= largest_window;
}

bool ColumnWalk::suits(const Job& job, int term) {
  return is_window(job) ||
         is_closer_along(job, job.terms[term].args[0], outer_axes(job), job.inner);
}

ColumnWalk::ColumnWalk(const Job& job, int term, Launcher& launcher)
    : job_(job),
      term_(term),
      reduction_(job, job.terms[term]),
      width_(pick_width(job, term, launcher)),
      team_(pick_team(job, width_, launcher)),
      taps_(count_taps(job, launcher)),
      expression_(job, launcher, taps_ > 0 ? 1U << last_axis(job.inner) : 0) {}

/// `states` holds those of the run's rows, one after another.
Values ColumnWalk::advance(const Point& at, Value position, const Values& states) const {
  Point step = at;
  const Values elements = expression_.evaluate(job_.terms[term_].args[0], step);
  const auto size = static_cast<ptrdiff_t>(states.size() / width_);
  Values next;
  for (uint32_t row = 0; row < width_; ++row) {
    const Values state(states.begin() + row * size, states.begin() + (row + 1) * size);
    const Values combined = reduction_.combine(state, reduction_.start(elements[row], position));
    next.insert(next.end(), combined.begin(), combined.end());
  }
  return next;
}

std::vector<Values> ColumnWalk::partials(const Point& rows, Value begin, Value end) const {
  const bool by_taps = taps_ > 0 && !begin.defined();
  if (!begin.defined()) {
    begin = word_constant(0);
    end = expression_.extent(job_.inner);
  }
  const Values identity = reduction_.identity();
  Values initial;
  for (uint32_t row = 0; row < width_; ++row) {
    initial.insert(initial.end(), identity.begin(), identity.end());
  }
  const Variables carried(initial);
  const uint32_t steps = by_taps ? taps_ : expression_.launcher().unroll(steps_per_round);
  loop(begin + team_.lane(), end, team_.size * steps, [&](Value first) {
    Values states = carried.get();
    Point at = rows;
    for (uint32_t i = 0; i < steps; ++i) {
      const Value position = first + i * team_.size;
      const Value valid = i == 0 || by_taps ? constant(Type::boolean, true) : position < end;
      expression_.place(at, job_.inner, by_taps ? first : select(valid, position, first));
      if (by_taps) at.coordinates.at(last_axis(job_.inner)) = word_constant(i);
      states = select_all(valid, advance(at, position, states), states);
    }
    carried.set(states);
  });

  const Values states = carried.get();
  std::vector<Values> each;
  for (auto first = states.begin(); first != states.end(); first += std::ssize(identity)) {
    each.emplace_back(first, first + std::ssize(identity));
  }
  return each;
}

}  // namespace weft::kernels::gpu
