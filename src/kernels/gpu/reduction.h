#pragma once

#include "kernels/gpu/launcher.h"

namespace weft::kernels::gpu {

/// The element type that holds values of `dtype`'s compute type without rounding them.
DType wide_dtype(DType dtype);

/// Whether `a` is larger than `b`, with NaN larger than every number.
Value ranks_above(Value a, Value b);

/// `sum + a * b`, for floats and integers alike.
Value multiply_add(Value a, Value b, Value sum);

/// The arithmetic of one ReduceOp. Its state is a value, and for argmax and argmin a u32 position.
class Reduction {
 public:
  /// `dtype` is that of the values as they are combined.
  Reduction(ReduceOp op, DType dtype) : op_(op), dtype_(dtype) {}
  /// For a reduce term of a job.
  Reduction(const Job& job, const Term& term);

  Values identity() const;
  Values start(Value element, Value position) const;
  Values combine(const Values& a, const Values& b) const;
  Value result(const Values& state) const;

  bool is_sum() const { return op_ == ReduceOp::sum; }
  bool has_position() const { return op_ == ReduceOp::argmax || op_ == ReduceOp::argmin; }

  /// A state as it is kept in memory.
  uint32_t state_words() const {
    return (itemsize(dtype_) == 8 ? 2 : 1) + (has_position() ? 1 : 0);
  }
  void save(const Span& words, Value first, Value stride, const Values& state) const;
  Values restore(const Span& words, Value first, Value stride) const;

 private:
  ReduceOp op_;
  DType dtype_;
};

}  // namespace weft::kernels::gpu
