#pragma once

#include <vector>

#include "kernels/opaque.h"

namespace weft::plan {

/// Stands for the run's Fault record where a node's number is expected.
inline constexpr int fault_record = -1;

/// Jobs that run as one kernel, or one opaque call, with the nodes behind their buffers and
/// scalars.
struct Step {
  /// The job's number for the buffer that holds `node`, or for the scalar that the constant is.
  int buffer_for(int node);
  int scalar_for(int node);

  /// False for an opaque call. Jobs that share a step are of one kind.
  bool runs(kernels::Job::Kind kind) const { return !jobs.empty() && jobs[0].kind == kind; }
  /// See backend::Dispatch::cost.
  uint64_t cost() const;

  std::vector<int> reads() const;
  std::vector<int> writes() const;

  /// Takes over the jobs of `other`, renumbering their buffers and scalars.
  void absorb(Step other);

  std::vector<kernels::Job> jobs;
  std::shared_ptr<const kernels::OpaqueCall> opaque;  ///< In place of jobs.
  std::vector<int> buffers;
  std::vector<int> scalars;
};

}  // namespace weft::plan
