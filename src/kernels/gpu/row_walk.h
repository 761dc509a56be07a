#pragma once

#include <functional>

#include "kernels/gpu/expression.h"
#include "kernels/gpu/team.h"

namespace weft::kernels::gpu {

/// How a team covers a job's inner axes: its threads take runs of `width` in turn.
struct WalkShape {
  Team team;
  uint32_t width = 1;
  /// Runs that each thread takes. With none given, it loops, taking `unroll` at a time.
  uint32_t steps = 0;
  uint32_t unroll = 1;
};

/// A team's walk along one row, or along the part [begin, end) of it. Without a loop it keeps what
/// it has loaded, so a softmax reads its row once.
class RowWalk {
 public:
  /// A run past the end is moved back inside, and is not `valid`.
  struct Step {
    Point at;
    Value position;
    Value valid;
  };
  /// Visits a step, and gives the new state.
  using Visit = std::function<Values(Step& step, const Values& state)>;

  RowWalk(const Expression& expression, const WalkShape& shape, const Point& row, Value begin = {},
          Value end = {});

  Values fold(const Values& initial, const Visit& visit);

  /// This thread's part of a reduce term.
  Values partial(int term);
  /// Computes all the job's reduce terms, in order; every point of the walk then knows them.
  void reduce_all(TeamReducer& reducer);

  /// Those of a walk without a loop; else none.
  std::span<Step> steps() { return steps_; }
  /// The row's origin, with the reduce terms known.
  const Point& row() const { return row_; }

 private:
  Step step_at(Value position, bool surely_inside) const;

  const Expression& expression_;
  WalkShape shape_;
  Point row_;
  Value begin_;
  Value end_;
  std::vector<Step> steps_;
};

/// The shape for a team of neighbouring threads: as few as take `preferred_steps` each, up to
/// `max_threads`.
WalkShape walk_along(const Job& job, uint32_t width, uint32_t max_threads,
                     uint32_t preferred_steps);

}  // namespace weft::kernels::gpu
