#pragma once

#include <optional>

#include "kernels/cpu/coded_operand.h"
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
  /// The block where it lies in its buffer, if it is regular there, and otherwise copied to `room`.
  Lines view(Frame& frame, const Point& point, Range lines, Range span, void* room) const;

  /// The block where it lies in its buffer, if it is regular there.
  std::optional<Lines> in_place(const Frame& frame, const Point& point, Range lines,
                                Range span) const;

  /// Calls `body(piece, line, lane)` for pieces that cover a block, with where each starts in it.
  /// They stay in their buffer if they can, and else `room` takes `computed_lines` at a time.
  template <class Body>
  void for_each_piece(Frame& frame, const Point& point, Range lines, Range span, void* room,
                      const Body& body) const {
    if (!stored_) {
      return lines.for_each_piece(computed_lines, [&](Range some) {
        body(copy(frame, point, some, span, room, span.count), some.first - lines.first, 0);
      });
    }
    stored_->across.for_each_run(
        stored_->across.origin(point), lines, [&](int64_t line, Range some) {
          stored_->along.for_each_run(line, span, [&](int64_t first, Range lanes) {
            body(stored_lines(frame, first, some.count, lanes.count), some.first, lanes.first);
          });
        });
  }

  /// The operand as quantised weights, if it is that and `span` can be read so.
  const CodedOperand* coded(Range span) const {
    return coded_ && coded_->reads(span) ? &*coded_ : nullptr;
  }

  /// Few enough to stay in the cache until they are used.
  static constexpr int64_t computed_lines = 8;

 private:
  /// A load whose lines are made of long dense runs, of a type that the product routines read.
  struct Stored {
    int buffer;
    DType dtype;
    Walk across;
    Walk along;
  };

  Lines stored_lines(const Frame& frame, int64_t first, int64_t count, int64_t length) const;

  int term_;
  DType dtype_;
  Axes across_;
  Evaluator evaluator_;
  std::optional<Accessor> lanes_;  ///< A load whose elements are lanes needs no strips.
  std::optional<Stored> stored_;
  std::optional<CodedOperand> coded_;
};

/// An operand whose lines run the way that its memory does: along the inner axes or across them.
struct Factor {
  Factor(const Job& job, int term, const Axes& outer, const Axes& inner);

  bool along_inner;
  Operand operand;
};

}  // namespace weft::kernels::cpu
