#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/cpu/evaluator.h"
#include "kernels/cpu/reducer.h"

namespace weft::kernels::cpu {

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
  /// With `across`, strips run along those outer axes, and each lane reduces a row of its own.
  /// Without, they run along the inner axes of one row.
  explicit Reductions(const Job& job, const std::optional<Axes>& across = std::nullopt);

  /// Leaves the results for `rows` in `frame`: one in each lane with `across`, and otherwise that
  /// of the row at `point` in all lanes. Each row is cut into `parts`, which threads share.
  void run(Frame& frame, const Point& point, Range rows = {0, 1}, int64_t parts = 1,
           const Kept& kept = {}) const;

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
  void publish(const Reduction& reduction, const Totals& totals, int64_t rows, Frame& frame) const;

  Axes inner_;
  bool across_;
  std::vector<Pass> passes_;
};

/// The terms that the job's reduce terms reduce.
std::vector<int> reduced_terms(const Job& job);

}  // namespace weft::kernels::cpu
