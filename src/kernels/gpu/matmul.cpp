// Picks a matmul's kernel: the size of its blocks, and whether groups share a block's depth.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/format.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/matmul_block.h"

namespace weft::kernels::gpu {
namespace {

using MatmulKernel = MatmulBlock::Kernel;

/// A split that sums less than this spends its time on its partial sums.
constexpr int64_t least_split_depth = 256;
constexpr int64_t max_depth_splits = 32;
/// A shorter product stays one dispatch, unless tuning finds a split faster.
constexpr int64_t usual_split_depth = 8192;

/// Adds a split form of each kernel whose blocks leave the GPU short of work.
void add_splits(std::vector<MatmulKernel>& kernels, const MatmulProblem& problem,
                const Launcher& launcher) {
  if (!launcher.has_spare_binding()) return;
  const int64_t depth = extent(problem.job, problem.job.inner);
  for (size_t i = 0, whole = kernels.size(); i < whole; ++i) {
    MatmulKernel split = kernels[i];
    split.shape.splits = std::min({2 * launcher.compute_units() / problem.groups(split.shape),
                                   depth / least_split_depth, max_depth_splits});
    if (split.shape.splits <= 1) continue;
    split.shape.splits = ceil_div(depth, problem.split_depth(split.shape));
    kernels.push_back(std::move(split));
  }
}

/// In cycles of one compute unit, which is bound by its arithmetic and its loads if it has many
/// blocks, and by the latency of each slice if it has few.
double estimate(const MatmulKernel& kernel, const MatmulProblem& problem,
                const Launcher& launcher) {
  const BlockShape& shape = kernel.shape;
  const auto blocks =
      static_cast<double>(ceil_div(problem.groups(shape), launcher.compute_units()));
  const auto depth = static_cast<double>(problem.split_depth(shape));
  const double products_per_cycle =
      kernel.name == "matmul" ? 128 : 2048.0 / itemsize(kernel.staged);
  const double arithmetic = shape.rows * shape.columns * depth / products_per_cycle;
  const double loads = (shape.rows + shape.columns) * depth * itemsize(kernel.staged) / 64;
  const double waiting = depth / shape.depth * 500;
  const double combining = shape.splits > 1 ? 6000 : 0;
  return blocks * (arithmetic + loads) + waiting + combining;
}

size_t usual_kernel(std::span<const MatmulKernel> kernels, const MatmulProblem& problem,
                    const Launcher& launcher) {
  const bool may_split = extent(problem.job, problem.job.inner) >= usual_split_depth;
  const auto cycles = [&](const MatmulKernel& kernel) {
    return kernel.shape.splits > 1 && !may_split ? HUGE_VAL : estimate(kernel, problem, launcher);
  };
  return static_cast<size_t>(std::ranges::min_element(kernels, {}, cycles) - kernels.begin());
}

std::string candidate_name(const MatmulKernel& kernel) {
  const BlockShape& shape = kernel.shape;
  return weft::format("{}x{}x{} on {}{}{}", shape.rows, shape.columns, shape.depth, kernel.threads,
                      shape.buffers > 1 ? ", two buffers" : "", shape.splits > 1 ? ", split" : "");
}

std::string problem_name(const MatmulProblem& problem) {
  const Job& job = problem.job;
  const DType dtype = job.terms[problem.operands[0].term].dtype;
  const auto size = [&](AxisSet axes) { return size_class(extent(job, axes)); };
  const auto order = [&](const MatmulProblem::Operand& operand) {
    const uint32_t widest = elements_per_access(dtype);
    const bool is_odd =
        run_width(job, operand.along_depth ? job.inner : operand.axes, widest) < widest;
    return weft::format("{}{}", is_odd ? "odd " : "", operand.along_depth ? "rows" : "columns");
  };
  return weft::format("{} {} {}x{}x{}x{} by {} and {}",
                      std::has_single_bit(job.inner) ? "matmul" : "convolution", dtype,
                      size(problem.axes.batch), size(problem.axes.rows), size(problem.axes.columns),
                      size(job.inner), order(problem.operands[0]), order(problem.operands[1]));
}

}  // namespace

void matmul(const Job& job, Launcher& launcher) {
  const MatmulProblem problem(job);
  std::vector<MatmulKernel> kernels = kernels_with_tiles(problem, launcher);
  if (kernels.empty()) kernels = kernels_with_registers(problem, launcher);
  add_splits(kernels, problem, launcher);
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), candidate_name);
  const size_t usual = usual_kernel(kernels, problem, launcher);
  MatmulBlock::launch(kernels[launcher.choose(problem_name(problem), names, usual)], problem,
                      launcher);
}

}  // namespace weft::kernels::gpu
