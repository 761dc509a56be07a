#pragma once

#include <optional>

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

/// The threads of a group that work on one sum: `size` of them, `stride` apart. Both are powers of
/// two.
struct Team {
  uint32_t size = 1;
  uint32_t stride = 1;

  /// This thread's place in its team, and its team's place in the group.
  Value lane() const;
  Value number() const;
};

/// Combines states across teams: by subgroup operations as far as they reach, and then through
/// shared memory. Every thread of the group must take part. In a loop, the caller must put a
/// barrier between one round and the next.
class TeamReducer {
 public:
  /// The most that it uses, which holds the widest state of every thread in a group of 256.
  static constexpr uint32_t shared_bytes = 4096;

  /// Gives each thread its team's total for each of `states`.
  std::vector<Values> reduce(const Reduction& reduction, std::vector<Values> states, Team team);
  /// The same for sums of one type.
  Values sum(const Values& values, DType dtype, Team team);

 private:
  void exchange(const Reduction& reduction, std::vector<Values>& states, Team done, Team next);

  std::optional<Span> scratch_;
  uint32_t used_words_ = 0;
};

/// Variables for a list of values.
class Variables {
 public:
  explicit Variables(const Values& initial);
  Values get() const;
  void set(const Values& values) const;

 private:
  std::vector<lang::Variable> variables_;
};

/// `choices[index]`, for an index that is known only at run time.
Value pick(Value index, const Values& choices);
Values select_all(Value condition, const Values& a, const Values& b);

}  // namespace weft::kernels::gpu
