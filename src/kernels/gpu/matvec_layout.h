#pragma once

// How the threads of a matvec share its columns and its depth.

#include <vector>

#include "kernels/gpu/row_walk.h"
#include "kernels/quantized.h"

namespace weft::kernels::gpu {

/// What tuning may vary.
struct MatvecShape {
  uint32_t team = 0;   ///< The most threads that share a column.
  uint32_t lines = 0;  ///< The lines of weights that a team sums: its columns times the products.
  uint32_t threads = 128;  ///< In a group, whose teams share a norm.
};

struct MatvecLayout {
  MatvecLayout(const Job& source, const MatvecShape& shape, const Launcher& launcher);

  /// The parts of a run of weights: two if they are the halves of bytes.
  uint32_t halves() const { return !coded.empty() && coded[0].half_axis ? 2 : 1; }
  bool has_norm() const;
  /// The axes whose sizes the kernel is specialised on.
  AxisSet fixed_axes() const;
  int64_t groups_per_batch() const;
  int64_t groups() const { return extent(job, axes.batch) * groups_per_batch(); }

  const Job& job;
  MatmulAxes axes;
  std::vector<int> dots;
  /// For each dot, if all of them can be read as one kind of CodedRun; else empty.
  std::vector<QuantizedWeights> coded;
  uint32_t threads;  ///< In a group.
  uint32_t rows;
  bool across = false;   ///< The weights' neighbours in memory are columns, not depths.
  uint32_t columns = 1;  ///< For each team.
  WalkShape walk;
  int64_t staged_bytes = 0;  ///< Of a StagedInput, if it has one.
};

/// One for each of the jobs that share a launch.
std::vector<MatvecLayout> choose_layouts(std::span<const Job> jobs, Launcher& launcher);

}  // namespace weft::kernels::gpu
