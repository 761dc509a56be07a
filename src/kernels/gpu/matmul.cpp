// Picks a matmul's kernel: the size of its blocks, and whether groups share a block's depth.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/matmul_block.h"
#include "kernels/gpu/repack.h"
#include "kernels/quantized.h"

namespace weft::kernels::gpu {
namespace {

using MatmulKernel = MatmulBlock::Kernel;

/// A split that sums less than this spends its time on its partial sums.
constexpr int64_t least_split_depth = 256;
constexpr int64_t max_depth_splits = 32;
/// A shallower product stays one dispatch, unless tuning finds a split faster.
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
    split.shape.splits = divide_up(depth, problem.split_depth(split.shape));
    kernels.push_back(std::move(split));
  }
}

/// Whether its neighbours cannot be loaded 16 bytes at a time.
bool is_odd(const Job& job, const MatmulProblem::Operand& operand) {
  const uint32_t widest = elements_per_access(job.terms[operand.term].dtype);
  return run_width(job, operand.along_depth ? job.inner : operand.axes, widest) < widest;
}

/// In cycles of one compute unit, which works through its blocks and waits for each slice of as
/// many as its registers hold at once. The constants are a fit to timings of 45 shapes.
double estimate(const MatmulKernel& kernel, const MatmulProblem& problem,
                const Launcher& launcher) {
  const BlockShape& shape = kernel.shape;
  const Job& job = problem.job;
  const double sums = shape.rows * shape.columns;
  const double staged_bytes = (shape.rows + shape.columns) * itemsize(kernel.staged);
  const double registers = sums + staged_bytes * shape.depth / 4 + 60.0 * kernel.threads;

  const double in_registers = sums / kernel.threads >= 64 ? 110 : 80;
  const double products_per_cycle =
      kernel.has_tiles ? 4400.0 / itemsize(kernel.staged) : in_registers;
  const bool loads_singly = is_odd(job, problem.operands[0]) || is_odd(job, problem.operands[1]);
  const double bytes_per_cycle =
      (kernel.has_tiles ? 40 : 400) / (1 + (has_windows(job) ? 0.4 : 0) + (loads_singly ? 2.7 : 0));
  // A window's positions take registers too, and past 255 a thread spills.
  const double spilling = has_windows(job) && registers > 240.0 * kernel.threads ? 1.35 : 1;
  const auto depth = static_cast<double>(problem.split_depth(shape));
  const double work =
      depth * (sums / products_per_cycle + staged_bytes / bytes_per_cycle) * spilling + sums / 3;
  const double wait = depth / shape.depth * 315 + 700;

  const auto blocks =
      static_cast<double>(divide_up(problem.groups(shape), launcher.compute_units()));
  const double at_once = std::clamp(std::floor(65536 / registers), 1.0, 8.0);
  const double combining = shape.splits > 1 ? 5000 : 0;
  return blocks * work + std::ceil(blocks / at_once) * wait + combining;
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
  return weft::format("{}x{}x{} on {}{}", shape.rows, shape.columns, shape.depth, kernel.threads,
                      shape.splits > 1 ? ", split" : "");
}

/// Quantised weights have a depth of several axes, as windows do, but other kernels win for them.
std::string_view product_kind(const MatmulProblem& problem) {
  if (const auto weights = find_quantized(problem.job, problem.operands[1].term))
    return weights->half_axis ? "int4 matmul" : "int8 matmul";
  return has_windows(problem.job) ? "convolution" : "matmul";
}

std::string problem_name(const MatmulProblem& problem) {
  const Job& job = problem.job;
  const DType dtype = job.terms[problem.operands[0].term].dtype;
  const auto size = [&](AxisSet axes) { return size_class(extent(job, axes)); };
  const auto order = [&](const MatmulProblem::Operand& operand) {
    return weft::format("{}{}", is_odd(job, operand) ? "odd " : "",
                        operand.along_depth ? "rows" : "columns");
  };
  return weft::format("{} {} {}x{}x{}x{} by {} and {}", product_kind(problem), dtype,
                      size(problem.axes.batch), size(problem.axes.rows), size(problem.axes.columns),
                      size(job.inner), order(problem.operands[0]), order(problem.operands[1]));
}

}  // namespace

void matmul(const Job& job, Launcher& launcher) {
  if (const auto repacked = with_repacked_weight(job, last_axis(job.inner), launcher)) {
    return matmul(*repacked, launcher);
  }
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
