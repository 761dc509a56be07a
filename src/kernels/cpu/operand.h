#pragma once

#include <optional>

#include "kernels/cpu/evaluator.h"
#include "kernels/cpu/simd.h"

namespace weft::kernels::cpu {

/// A term seen as a matrix, one side of a product, which is read in blocks of dense lines.
class Operand {
 public:
  /// A line for each position of `across`, running along `along`.
  Operand(const Job& job, int term, const Axes& across, const Axes& along);

  /// Evaluates a block into `room`, with `stride` lanes from one line to the next.
  Lines copy(Frame& frame, Point point, Range lines, Range span, void* room, int64_t stride) const;
  /// The block where it lies in its buffer if `is_in_memory`, and otherwise copied to `room`.
  Lines view(Frame& frame, const Point& point, Range lines, Range span, void* room) const;
  bool is_in_memory() const { return stored_.has_value(); }

 private:
  /// A load whose lines are dense and evenly spaced, of a type that the product routines read.
  struct Stored {
    int buffer;
    DType dtype;
    Walk across;
  };

  int term_;
  DType dtype_;
  Axes across_;
  Evaluator evaluator_;
  std::optional<Stored> stored_;
};

/// An operand whose lines run the way that its memory does: along the inner axes or across them.
struct Factor {
  Factor(const Job& job, int term, const Axes& outer, const Axes& inner);

  Lines view(Frame& frame, const Point& point, Range outer, Range inner, void* room) const {
    return along_inner ? operand.view(frame, point, outer, inner, room)
                       : operand.view(frame, point, inner, outer, room);
  }

  bool along_inner;
  Operand operand;
};

}  // namespace weft::kernels::cpu
