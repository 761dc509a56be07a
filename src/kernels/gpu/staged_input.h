#pragma once

#include "kernels/gpu/coded_run.h"
#include "kernels/gpu/prefetch.h"
#include "kernels/gpu/row_walk.h"

namespace weft::kernels::gpu {

/// One row of a matvec's input, which a group computes once and keeps in shared memory as f32.
/// Quantised weights are so few bytes that each team's own norm would cost as much as they do.
class StagedInput {
 public:
  static int64_t shared_bytes(int64_t depth, uint32_t run_width);

  /// Starts the loads of `term`. Threads will read it in runs of `run_width`, 16 or 32.
  /// `shared` has `shared_bytes` or more.
  StagedInput(const Expression& expression, int term, const Point& origin, uint32_t run_width,
              const Span& shared);

  /// Computes the row, its norm included. Every thread of the group must take part.
  void fill(TeamReducer& reducer);

  CodedRun::Input run_at(Value position) const;

 private:
  Value place(Value position) const;

  const Expression& expression_;
  int term_;
  uint32_t run_width_;
  WalkShape shape_;
  RowWalk walk_;
  std::vector<Prefetch> loads_;
  const Span& shared_;
};

}  // namespace weft::kernels::gpu
