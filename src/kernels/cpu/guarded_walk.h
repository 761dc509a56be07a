#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/cpu/axes.h"

namespace weft::kernels::cpu {

/// The Walk of a load with padding. It follows the coordinates of the guards beside the element.
class GuardedWalk {
 public:
  GuardedWalk(const Job& job, const Access& access, const Axes& along);

  /// From one element of a run to the next.
  int64_t step() const { return tracks_.front().step; }

  /// Calls `body(element, lanes)` for the runs in `range` that pass every guard, in order.
  template <class Body>
  void for_each_run(Point point, Range range, const Body& body) const {
    Values values;
    start(range.first, point, values);
    int64_t skipped = along_.order().empty() ? 0 : point[along_.order().back()];
    for (int64_t done = 0;; skipped = 0) {
      const Range run{skipped, std::min(run_length_ - skipped, range.count - done)};
      if (const Range inside = passing(values, run); inside.count > 0) {
        body(values[0] + inside.first * step(), Range{done + inside.first - skipped, inside.count});
      }
      done += run.count;
      if (done == range.count) return;
      advance(point, values);
    }
  }

 private:
  /// The element's number, or a guard's coordinate.
  struct Track {
    int64_t offset;
    Shape strides;
    int64_t step;
    int64_t bound;
  };

  /// Of each track, at the start of a run. A padded axis has one guard.
  using Values = std::array<int64_t, 1 + Shape::capacity>;

  void start(int64_t number, Point& point, Values& values) const;
  void advance(Point& point, Values& values) const;
  Range passing(const Values& values, Range run) const;

  Axes along_;
  int64_t run_length_;
  std::vector<Track> tracks_;
};

}  // namespace weft::kernels::cpu
