#include "kernels/gpu/matvec_layout.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "kernels/gpu/coded_run.h"
#include "kernels/gpu/staged_input.h"
#include "kernels/gpu/team.h"
#include "kernels/job_queries.h"

namespace weft::kernels::gpu {
namespace {

/// A depth that is a multiple of this is taken to be a weight's, which stays the same from call to
/// call, so the kernel is specialised on it.
constexpr int64_t fixed_depth_multiple = 64;
/// Loads of weights that one thread may unroll; the more are in flight, the nearer to copy speed.
constexpr uint32_t max_unrolled_loads = 32;
/// Where the lines of weights allow, a matvec makes this many groups for each compute unit.
constexpr int64_t matvec_groups_per_unit = 2;
/// Teams side by side when the weights are stored (depth, columns): 64 bytes of each line.
constexpr uint32_t teams_across = 4;

/// Each was the fastest, or as fast, for some matrix.
constexpr auto tuned_shapes = std::to_array<MatvecShape>({{32, 4},
                                                          {64, 2},
                                                          {64, 4},
                                                          {64, 8},
                                                          {128, 2},
                                                          {128, 4},
                                                          {128, 8},
                                                          {32, 4, 256},
                                                          {64, 4, 256},
                                                          {64, 8, 256},
                                                          {128, 8, 256},
                                                          {256, 4, 256}});

std::vector<QuantizedWeights> coded_weights(const Job& job, std::span<const int> dots) {
  const int64_t bytes = job.domain[last_axis(job.inner)];
  std::vector<QuantizedWeights> all;
  for (const int dot : dots) {
    const auto weights = find_quantized(job, job.terms[dot].args[1]);
    if (!weights || lang::compute_type(job.terms[dot].dtype) != Type::f32) return {};
    all.push_back(*weights);
    const bool fits = weights->half_axis ? bytes == CodedRun::bytes : bytes % CodedRun::bytes == 0;
    if (!fits || weights->half_axis != all[0].half_axis) return {};
  }
  return all;
}

bool has_fixed_depth(const MatvecLayout& layout) {
  return !layout.coded.empty() || extent(layout.job, layout.job.inner) % fixed_depth_multiple == 0;
}

void walk_along_depth(MatvecLayout& layout, uint32_t width, const MatvecShape& shape,
                      const Launcher& launcher) {
  const int64_t runs = extent(layout.job, layout.job.inner) / width;
  uint32_t size = power_of_two_for(runs, std::min(layout.threads, shape.team));
  // A team that divides the depth needs no masks.
  if (runs % 32 == 0) size = std::min(size, static_cast<uint32_t>(runs & -runs));
  layout.walk = {.team = {size, 1}, .width = width, .unroll = launcher.unroll(2)};

  const int64_t steps = divide_up(runs, size);
  const int64_t dots = std::ssize(layout.dots);
  const uint32_t lines = layout.coded.empty() ? shape.lines : launcher.unroll(shape.lines);
  layout.columns = power_of_two_for(lines / dots, lines);
  if (has_fixed_depth(layout) &&
      steps * dots * layout.columns * layout.rows <= launcher.unroll(max_unrolled_loads)) {
    layout.walk.steps = static_cast<uint32_t>(steps);
  }
}

/// From timings of a transformer's matrices on an NVIDIA H200, with weights that no cache holds.
MatvecShape usual_shape(std::span<const Job> jobs, const Launcher& launcher) {
  const MatvecLayout first(jobs[0], {1, 1}, launcher);
  const int64_t runs = extent(first.job, first.job.inner) / first.walk.width;
  MatvecShape shape{
      .team = power_of_two_for(first.coded.empty() ? runs / 2 : runs, first.rows > 4 ? 64 : 128),
      .lines = first.rows > 1 && first.rows <= 4 ? 2U : 4U};
  if (first.staged_bytes > 0) {
    shape = {.team = 64, .lines = 4 * static_cast<uint32_t>(first.dots.size()), .threads = 256};
  }
  const auto groups = [&] {
    int64_t count = 0;
    for (const Job& job : jobs) count += MatvecLayout(job, shape, launcher).groups();
    return count;
  };
  while (shape.lines > 1 && groups() < matvec_groups_per_unit * launcher.compute_units())
    shape.lines /= 2;
  return shape;
}

std::string matvec_problem(std::span<const Job> jobs, const MatvecLayout& first) {
  int64_t lines = 0;
  for (const Job& job : jobs)
    lines +=
        extent(job, matmul_axes(job).columns) * std::ssize(terms_of_kind(job, Term::Kind::dot));
  const std::string_view weights =
      first.coded.empty() ? to_string(first.job.terms[first.job.terms[first.dots[0]].args[1]].dtype)
      : first.halves() == 2 ? "int4"
                            : "int8";
  return weft::format("matvec {} {}x{}x{}x{}{}", weights,
                      size_class(extent(first.job, first.axes.batch)), first.rows,
                      size_class(lines), size_class(extent(first.job, first.job.inner)),
                      first.has_norm() ? " after a norm" : "");
}

MatvecShape choose_shape(std::span<const Job> jobs, Launcher& launcher) {
  const MatvecShape usual = usual_shape(jobs, launcher);
  const MatvecLayout first(jobs[0], usual, launcher);
  if (first.across) return usual;
  std::vector<MatvecShape> shapes;
  std::vector<std::string> names;
  const auto offer = [&](const MatvecShape& shape) {
    const MatvecLayout layout(jobs[0], shape, launcher);
    std::string name = weft::format("{} columns on {} of {}", layout.columns, layout.walk.team.size,
                                    layout.threads);
    if (std::ranges::count(names, name) > 0) return;
    shapes.push_back(shape);
    names.push_back(std::move(name));
  };
  offer(usual);
  for (const MatvecShape& shape : tuned_shapes) offer(shape);
  return shapes[launcher.choose(matvec_problem(jobs, first), std::move(names), 0)];
}

}  // namespace

MatvecLayout::MatvecLayout(const Job& source, const MatvecShape& shape, const Launcher& launcher)
    : job(source),
      axes(matmul_axes(job)),
      dots(terms_of_kind(job, Term::Kind::dot)),
      coded(coded_weights(job, dots)),
      threads(std::min(launcher.default_threads(), shape.threads)),
      rows(static_cast<uint32_t>(extent(job, axes.rows))) {
  const int weights = job.terms[dots[0]].args[1];
  const uint32_t widest = widest_load(job, weights);
  across = coded.empty() && is_closer_along(job, weights, axes.columns, job.inner);
  if (across) {
    columns = run_width(job, axes.columns, rows * dots.size() > 4 ? 2 : widest);
    walk = {.team = {threads / teams_across, teams_across}, .unroll = launcher.unroll(4)};
  } else {
    const uint32_t width =
        coded.empty() ? run_width(job, job.inner, widest) : CodedRun::bytes * halves();
    walk_along_depth(*this, width, shape, launcher);
  }
  const int64_t shared_bytes = StagedInput::shared_bytes(extent(job, job.inner), walk.width);
  const bool fits =
      shared_bytes + TeamReducer::shared_bytes <= launcher.features().max_shared_bytes;
  if (!coded.empty() && rows == 1 && has_norm() && fits) staged_bytes = shared_bytes;
}

bool MatvecLayout::has_norm() const {
  return std::ranges::count(job.terms, Term::Kind::reduce, &Term::kind) > 0;
}

/// Of the columns, all axes but the first are sizes of heads and the like.
AxisSet MatvecLayout::fixed_axes() const {
  const AxisSet minor_columns = axes.columns & (axes.columns - 1);
  return axes.rows | axes.spread | (has_fixed_depth(*this) ? job.inner | minor_columns : 0);
}

int64_t MatvecLayout::groups_per_batch() const {
  return divide_up(extent(job, axes.columns), int64_t{columns} * (threads / walk.team.size));
}

std::vector<MatvecLayout> choose_layouts(std::span<const Job> jobs, Launcher& launcher) {
  const MatvecShape shape = choose_shape(jobs, launcher);
  std::vector<MatvecLayout> layouts;
  for (const Job& job : jobs) layouts.emplace_back(job, shape, launcher);
  return layouts;
}

}  // namespace weft::kernels::gpu
