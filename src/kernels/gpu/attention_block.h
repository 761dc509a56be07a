#pragma once

// What the attention kernels share. The query heads of one kv head read the same keys, so they
// are rows of one problem: row r is query r / group of head r % group.

#include "kernels/gpu/expression.h"
#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {

/// What is known of an attention job before tracing.
struct AttentionProblem : AttentionTerms {
  explicit AttentionProblem(const Job& source) : job(source) {}

  static constexpr AxisSet only(Axis axis) { return 1U << axis; }

  DType dtype() const { return job.terms[queries].dtype; }
  bool has_mask() const { return job.terms.size() > mask; }
  int64_t heads() const { return job.domain[batch] * job.domain[head]; }
  int64_t rows() const { return job.domain[group] * job.domain[query]; }
  int64_t groups(uint32_t rows_per_group) const {
    return heads() * divide_up(rows(), rows_per_group);
  }
  uint32_t length(Axis axis) const { return static_cast<uint32_t>(job.domain[axis]); }
  uint32_t width(Axis axis) const {
    return run_width(job, only(axis), elements_per_access(dtype()));
  }

  const Job& job;
};

/// The running maximum starts here, not at -inf, so that differences of it are never NaN.
Value lowest_score();

/// The rows of one group.
class AttentionBlock {
 public:
  AttentionBlock(const AttentionProblem& problem, Launcher& launcher, uint32_t rows, Value group);

  /// The keys that any of the rows may see are in [first_key, end_key).
  Value first_key() const;
  Value end_key() const;

  // `row` counts from the block's first. Rows and keys past the end repeat the last one, and
  // `offset` must be inside the head.
  Values load_query(Value row, Value offset, uint32_t width) const;
  Values load_key(Value key, Value offset, uint32_t width) const;
  Values load_value(Value key, Value offset, uint32_t width) const;

  Value scale() const;
  /// The scaled and masked score for a product; -inf if the row may not see the key.
  Value score(Value row, Value key, Value product) const;
  /// Whether `score` would only scale the products of all rows with the keys [first, end).
  Value sees_all(Value first, Value end) const;
  /// The softmax's term for `score`, relative to that for `maximum`.
  Value weight(Value score, Value maximum) const;

  Value has_row(Value row) const;
  /// The row's number among those of all heads.
  Value global_row(Value row) const;
  /// Stores a run of `sums / total`, or zeros if the row saw nothing.
  void store(Value row, Value offset, const Values& sums, Value total) const;

 private:
  using Axis = AttentionTerms::Axis;

  Value read_key_length() const;
  Value row_count() const;
  Value window() const;
  Value query_of(Value row) const;
  Value horizon(Value row) const;
  Point at_row(Value row, Axis along, uint32_t width) const;
  Values load_at_key(int term, Axis along, Value key, Value offset, uint32_t width) const;

  const AttentionProblem& problem_;
  Expression expression_;
  uint32_t rows_;
  Point origin_;
  Value head_;
  Value first_row_;
  Value key_length_;
};

/// False, with nothing launched, if the device's matrix tiles do not suit the problem.
bool attention_with_tiles(const AttentionProblem& problem, Launcher& launcher);
void attention_with_registers(const AttentionProblem& problem, Launcher& launcher);

}  // namespace weft::kernels::gpu
