#pragma once

#include "kernels/gpu/expression.h"
#include "kernels/gpu/team.h"

namespace weft::kernels::gpu {

/// A reduction in which each thread advances a run of neighbouring rows together. That suits rows
/// that are columns of memory, and the short windows of pools and depthwise convolutions.
class ColumnWalk {
 public:
  static bool is_window(const Job& job);
  static bool suits(const Job& job, int term);
  ColumnWalk(const Job& job, int term, Launcher& launcher);

  /// The rows in a run.
  uint32_t width() const { return width_; }
  Team team() const { return team_; }

  /// This thread's state for each row of the run at `rows`, over [begin, end) or the whole rows.
  std::vector<Values> partials(const Point& rows, Value begin, Value end) const;

 private:
  Values advance(const Point& at, Value position, const Values& states) const;

  const Job& job_;
  int term_;
  Reduction reduction_;
  uint32_t width_ = 1;
  Team team_;
  /// The last axis of a window, where one thread walks it: the kernel is specialised on its size.
  uint32_t taps_ = 0;
  Expression expression_;
};

}  // namespace weft::kernels::gpu
