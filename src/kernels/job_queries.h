#pragma once

// What the planner and several kernels ask of a job.

#include <vector>

#include "kernels/job.h"

namespace weft::kernels {

/// The axes that are not reduced.
inline AxisSet outer_axes(const Job& job) { return all_axes(job) & ~job.inner; }

/// The axes along which the access's index changes; none if it has no index.
inline AxisSet indexed_axes(const Job& job, const Access& access) {
  return access.index < 0 ? 0 : job.terms[access.index].varies;
}

/// The axes along which the access moves, by its strides or by its index.
inline AxisSet accessed_axes(const Job& job, const Access& access) {
  return strided_axes(access.strides) | indexed_axes(job, access);
}

/// Their numbers, in order.
inline std::vector<int> terms_of_kind(const Job& job, Term::Kind kind) {
  std::vector<int> numbers;
  for (int term = 0; term < std::ssize(job.terms); ++term) {
    if (job.terms[term].kind == kind) numbers.push_back(term);
  }
  return numbers;
}

}  // namespace weft::kernels
