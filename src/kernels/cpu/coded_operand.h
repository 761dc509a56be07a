#pragma once

#include <optional>

#include "kernels/cpu/call.h"
#include "kernels/cpu/simd.h"
#include "kernels/quantized.h"

namespace weft::kernels::cpu {

/// Quantised weights, as a line of codes and scales for each position of `across`.
class CodedOperand {
 public:
  /// Nothing unless `term` is such weights, in groups that lie densely `along` and suit
  /// CodeRoutines.
  static std::optional<CodedOperand> find(const Job& job, int term, const Axes& across,
                                          const Axes& along);

  const CodeRoutines& routines() const { return *routines_; }

  /// Whether `span` is whole groups, and not too many.
  bool reads(Range span) const {
    return span.count <= most_code_length && span.first % group_size_ == 0 &&
           span.count % group_size_ == 0;
  }

  /// Calls `body(piece, line)` for pieces that cover a block of whole groups, with where each
  /// starts.
  template <class Body>
  void for_each_piece(const Call& call, Point point, Range lines, Range span,
                      const Body& body) const {
    for (int64_t done = 0; done < lines.count;) {
      const CodeLines piece =
          first_piece(call, point, {lines.first + done, lines.count - done}, span);
      body(piece, done);
      done += piece.count;
    }
  }

 private:
  CodedOperand(const Job& job, const QuantizedWeights& weights, const Axes& across);

  CodeLines first_piece(const Call& call, Point point, Range lines, Range span) const;

  Access codes_;
  Access scales_;
  Axes across_;
  Walk code_lines_;
  Walk scale_lines_;
  int64_t group_bytes_;
  int64_t group_size_;
  const CodeRoutines* routines_;
};

}  // namespace weft::kernels::cpu
