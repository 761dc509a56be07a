#pragma once

#include "kernels/gpu/attention_block.h"

namespace weft::kernels::gpu {

/// What a row has gathered from some of the keys. The total and the run of sums are weighted
/// relative to the maximum.
struct PartialRow {
  Value maximum;
  Value total;
  Values sums;
};

/// What the row gathers from the keys of all the `parts`.
PartialRow merge_rows(const AttentionBlock& block, std::span<const PartialRow> parts);

/// When the rows do not fill the GPU, groups share out the keys, and a second dispatch merges what
/// they gathered.
class AttentionSplits {
 public:
  using Body = std::function<void(const AttentionBlock&, Value split, Value band)>;

  /// Makes about `wanted` of them.
  AttentionSplits(const AttentionProblem& problem, Launcher& launcher, int64_t wanted);

  /// Runs `body` for every block of `rows`, every split, and each of `bands` of the columns.
  void launch(std::string name, uint32_t threads, uint32_t rows, uint32_t bands,
              const Body& body) const;

  // For `body`:
  Value count() const;
  void store(const AttentionBlock& block, Value split, Value row, Value offset,
             const PartialRow& part) const;

 private:
  Value record_start(const AttentionBlock& block, Value row, Value split) const;
  void trace_combine(Value group) const;

  const AttentionProblem& problem_;
  Launcher& launcher_;
  uint32_t size_;  ///< Of a row's sums. In a split's record, its maximum and total follow them.
  int64_t count_;
  int records_ = -1;
};

}  // namespace weft::kernels::gpu
