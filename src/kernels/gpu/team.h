#pragma once

#include <optional>

#include "kernels/gpu/reduction.h"

namespace weft::kernels::gpu {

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

}  // namespace weft::kernels::gpu
