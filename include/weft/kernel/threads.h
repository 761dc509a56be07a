#pragma once

// Where a thread is in the grid, and how the threads of a group work together.

#include "weft/kernel/expr.h"

namespace weft::kernel {

/// Three i32. Neighbouring threads differ in `x`.
struct Coordinates {
  Expr x;
  Expr y;
  Expr z;
};

/// In the whole grid.
Coordinates global_id(Place at = std::source_location::current());
/// In its group.
Coordinates local_id(Place at = std::source_location::current());
/// The group's place in the grid.
Coordinates group_id(Place at = std::source_location::current());
Coordinates group_count(Place at = std::source_location::current());
/// `group_count` times `group_size`.
Coordinates grid_size(Place at = std::source_location::current());
/// `local_id` as one number.
Expr local_index(Place at = std::source_location::current());

struct GroupSize {
  int threads() const { return x * y * z; }

  int x = 1;
  int y = 1;
  int z = 1;
};
/// It is known while the kernel is traced, so it can size a shared array.
GroupSize group_size(Place at = std::source_location::current());

/// The group's threads meet, and see each other's writes to shared arrays. All must reach it.
void barrier(Place at = std::source_location::current());

// The rest may stand in a branch, and then combine the threads that took it. A loop around them
// must run equally often in all threads of the group. Each thread gets the result. Sums of bools
// and 8-bit integers are i32.

Expr group_sum(const Arg& x);
Expr group_min(const Arg& x);
Expr group_max(const Arg& x);

/// A subgroup is a run of this many values of `local_index`, on every device. A group that uses
/// them must be made of whole ones.
inline constexpr int subgroup_size = 32;
Expr subgroup_id(Place at = std::source_location::current());
/// In its subgroup.
Expr lane_id(Place at = std::source_location::current());

Expr subgroup_sum(const Arg& x);
Expr subgroup_min(const Arg& x);
Expr subgroup_max(const Arg& x);
/// The `x` of lane `lane` modulo 32, which each thread may choose; 0 if that one skipped the
/// branch.
Expr subgroup_shuffle(const Arg& x, const Arg& lane);
/// The `x` of lane `lane_id() ^ mask`.
Expr subgroup_shuffle_xor(const Arg& x, int mask);
inline Expr subgroup_broadcast(const Arg& x, const Arg& lane) { return subgroup_shuffle(x, lane); }

}  // namespace weft::kernel
