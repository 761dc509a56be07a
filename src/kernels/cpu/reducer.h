#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/cpu/axes.h"
#include "kernels/cpu/lanes.h"

namespace weft::kernels::cpu {

/// The state of up to strip_length reductions that run side by side, one in each lane.
struct Totals {
  alignas(64) std::array<std::byte, strip_length * 8> values;
  std::array<int32_t, strip_length> positions;
};

/// One ReduceOp on one type. Values must arrive in the order of their positions.
class Reducer {
 public:
  Reducer(DType input, DType output) : input_(input), output_(output) {}
  virtual ~Reducer() = default;

  virtual void start(Totals& totals, int64_t lanes) const = 0;
  /// Folds a strip, which holds these positions, into the first lane.
  virtual void fold_strip(Totals& totals, const void* values, Range positions) const = 0;
  /// Folds each value, all of one position, into its own lane.
  virtual void fold_each(Totals& totals, const void* values, int64_t lanes,
                         int64_t position) const = 0;
  virtual void merge(Totals& totals, const Totals& later, int64_t lanes) const = 0;
  virtual void finish(const Totals& totals, int64_t lanes, void* results) const = 0;
  /// All of that, for `rows` that lie one after the other in a strip.
  virtual void reduce_rows(const void* values, int64_t rows, int64_t length, void* results) const;

 protected:
  DType output() const { return output_; }

 private:
  DType input_;
  DType output_;
};

std::shared_ptr<const Reducer> make_reducer(ReduceOp op, DType input, DType output);

}  // namespace weft::kernels::cpu
