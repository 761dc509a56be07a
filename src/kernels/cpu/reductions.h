#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/evaluator.h"
#include "kernels/cpu/reducer.h"

namespace weft::kernels::cpu {

/// How strips cover the rows of a job.
enum class RowWalk : uint8_t {
  along,    ///< The inner axes of one row.
  across,   ///< The outer axes: each lane reduces a row of its own.
  stacked,  ///< One strip holds several whole rows.
};

/// Where the values of a reduced term are kept for the stores, if `term` is not -1. Those of each
/// position of the inner axes take `position_bytes`.
struct Kept {
  int term = -1;
  std::byte* values = nullptr;
  int64_t position_bytes = 0;

  std::byte* at(int64_t position) const { return values + position * position_bytes; }
};

/// All the reduce terms of a job. Those that do not build on each other share a pass over the row.
class Reductions {
 public:
  Reductions(const Job& job, RowWalk walk);

  /// What the strips run along.
  const Axes& along() const { return along_; }

  /// Leaves the results for `rows` in `frame`, each in the lanes that its row has in a strip. With
  /// RowWalk::along there is one row, at `point`. Each is cut into `parts`, which threads share.
  void run(Frame& frame, const Point& point, Range rows = {0, 1}, int64_t parts = 1,
           const Kept& kept = {}) const;
  /// After a stacked run, moves the result of each row to one lane, as `across` has them.
  void unstack(Frame& frame, int64_t rows) const;

 private:
  struct Reduction {
    int term;
    int argument;
    DType dtype;
    std::shared_ptr<const Reducer> reducer;
  };

  struct Pass {
    std::vector<Reduction> reductions;
    Evaluator evaluator;
  };

  void fold(const Pass& pass, Frame& frame, Point point, Range rows, Range inner, Totals* totals,
            const Kept& kept) const;
  void reduce_stack(const Pass& pass, Frame& frame, Range rows) const;
  void publish(const Reduction& reduction, const Totals& totals, int64_t rows, Frame& frame) const;

  Axes inner_;
  RowWalk walk_;
  Axes along_;
  std::vector<Pass> passes_;
};

/// The terms that the job's reduce terms reduce.
std::vector<int> reduced_terms(const Job& job);

}  // namespace weft::kernels::cpu
