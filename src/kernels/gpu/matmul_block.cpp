#include "kernels/gpu/matmul_block.h"

#include <algorithm>

#include "kernels/gpu/reduction.h"
#include "kernels/gpu/values.h"
#include "kernels/job_queries.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// Groups go down bands of this many blocks, so that those that run together share operands in L2.
constexpr uint32_t band_rows = 8;

DType sum_dtype(const MatmulProblem& problem) {
  return wide_dtype(problem.job.terms[problem.dot].dtype);
}

void set_sums(const MatmulProblem& problem, Point& at, const Values& sums) {
  const Reduction reduction(ReduceOp::sum, problem.job.terms[problem.dot].dtype);
  for (const Value sum : sums) at.known[problem.dot].push_back(reduction.result({sum}));
}

void launch_combine(const MatmulProblem& problem, Launcher& launcher, int64_t splits,
                    int partials) {
  const Job& job = problem.job;
  const uint32_t threads = launcher.default_threads();
  const uint32_t width = run_width(job, problem.axes.columns, 4);
  const int64_t outputs = extent(job, outer_axes(job));
  launcher.launch("matmul_combine", threads, divide_up(outputs / width, threads), [&](Value group) {
    const Expression expression(job, launcher);
    const Span memory = launcher.buffer(partials, sum_dtype(problem));
    const Value count = word_param(outputs);
    Value first = (group * threads + local_index()) * width;
    when(first < count, [&] {
      const Variables sums(memory.load(first, width));
      loop(1, word_param(splits), 1, [&](Value split) {
        Values totals = sums.get();
        const Values next = memory.load(first + split * count, width);
        for (uint32_t i = 0; i < width; ++i) totals[i] = totals[i] + next[i];
        sums.set(totals);
      });
      Point at = expression.point(problem.axes.columns, width);
      for (const AxisSet axes : {problem.axes.columns, problem.axes.rows, problem.axes.batch}) {
        expression.place(at, axes, first % expression.extent(axes));
        first = first / expression.extent(axes);
      }
      set_sums(problem, at, sums.get());
      expression.store(at);
    });
  });
}

}  // namespace

const TileShape* find_tiles(const Features& features, DType dtype) {
  const TileShape* best = nullptr;
  for (const TileShape& tile : features.tiles) {
    if (tile.input != dtype || features.subgroup_size == 0) continue;
    if (best == nullptr || tile.m * tile.n * tile.k > best->m * best->n * best->k) best = &tile;
  }
  return best;
}

MatmulProblem::MatmulProblem(const Job& source) : job(source), axes(matmul_axes(source)) {
  dot = terms_of_kind(job, Term::Kind::dot)[0];
  for (size_t side = 0; side < 2; ++side) {
    const int term = job.terms[dot].args.at(side);
    const AxisSet own = side == 0 ? axes.rows : axes.columns;
    operands.at(side) = {term, own, !is_closer_along(job, term, own, job.inner)};
  }
}

int64_t MatmulProblem::groups(const BlockShape& block) const {
  return extent(job, axes.batch) * divide_up(extent(job, axes.rows), block.rows) *
         divide_up(extent(job, axes.columns), block.columns) * block.splits;
}

int64_t MatmulProblem::split_depth(const BlockShape& block) const {
  return divide_up(extent(job, job.inner), block.splits * block.depth) * block.depth;
}

void MatmulBlock::launch(const Kernel& kernel, const MatmulProblem& problem, Launcher& launcher) {
  const BlockShape& shape = kernel.shape;
  const int64_t sums = extent(problem.job, outer_axes(problem.job)) * shape.splits;
  const int partials =
      shape.splits > 1 ? launcher.add_scratch(sums * itemsize(sum_dtype(problem))) : -1;
  launcher.launch(
      kernel.has_tiles ? "matmul_tiles" : "matmul", kernel.threads, problem.groups(shape),
      [&](Value group) {
        kernel.trace(MatmulBlock(problem, launcher, shape, kernel.staged, partials, group));
      });
  if (partials >= 0) launch_combine(problem, launcher, shape.splits, partials);
}

/// It is specialised on a window's sizes: every slice divides by them, which is quick for
/// constants.
MatmulBlock::MatmulBlock(const MatmulProblem& problem, Launcher& launcher, const BlockShape& shape,
                         DType staged, int partials, Value group)
    : problem_(problem),
      expression_(problem.job, launcher, window_axes(problem.job)),
      shape_(shape),
      staged_(staged),
      partials_(partials),
      origin_(expression_.point()),
      depths_{word_constant(0), expression_.extent(problem.job.inner)} {
  const Value down = round_up_div(expression_.extent(problem.axes.rows), shape.rows);
  const Value across = round_up_div(expression_.extent(problem.axes.columns), shape.columns);
  if (problem.axes.batch != 0 || shape.splits > 1) {
    matrix_ = group / (down * across);
    group = group % (down * across);
    const Value batches = expression_.extent(problem.axes.batch);
    expression_.place(origin_, problem.axes.batch, shape.splits > 1 ? matrix_ % batches : matrix_);
  }
  if (shape.splits > 1) {
    const Value length = word_param(problem.split_depth(shape));
    depths_[0] = matrix_ / expression_.extent(problem.axes.batch) * length;
    depths_[1] = min(depths_[0] + length, depths_[1]);
  }
  const Value band_start = group / (across * band_rows) * band_rows;
  const Value in_band = group % (across * band_rows);
  const Value band_height = min(down - band_start, band_rows);
  first_ = {(band_start + in_band % band_height) * shape.rows,
            in_band / band_height * shape.columns};
}

Staging MatmulBlock::make_staging(size_t side) const {
  const uint32_t own = side == 0 ? shape_.rows : shape_.columns;
  return problem_.operands.at(side).along_depth ? Staging(staged_, own, shape_.depth)
                                                : Staging(staged_, shape_.depth, own);
}

/// Rows and columns past the end repeat others, since their sums are never stored. Depths past the
/// end are zeros.
void MatmulBlock::fetch(size_t side, const Staging& staging, Value first_depth) const {
  const Job& job = problem_.job;
  const MatmulProblem::Operand& operand = problem_.operands.at(side);
  const AxisSet along = operand.along_depth ? job.inner : operand.axes;
  const uint32_t width = run_width(job, along, elements_per_access(staged_));
  const bool slices_are_whole = extent(job, job.inner) % shape_.depth == 0;
  staging.fetch([&](Value line, Value offset) {
    const Value own = first_.at(side) + (operand.along_depth ? line : offset);
    const Value depth = first_depth + (operand.along_depth ? offset : line);
    const Value inside =
        slices_are_whole ? constant(Type::boolean, true) : depth < expression_.extent(job.inner);
    Point at = expression_.point(along, width);
    at.coordinates = origin_.coordinates;
    const Value last = expression_.extent(operand.axes) - (operand.along_depth ? 1 : width);
    expression_.place(at, operand.axes, min(own, last));
    expression_.place(at, job.inner, select(inside, depth, 0));
    Values values = expression_.evaluate(operand.term, at);
    for (Value& value : values) value = convert(value, compute_type(staged_));
    return zero_unless(inside, values, staged_);
  });
}

void MatmulBlock::for_each_slice(const std::function<void(size_t side, const Staging&)>& stage,
                                 const std::function<void()>& multiply) const {
  const std::array staging{make_staging(0), make_staging(1)};
  const auto fetch_both = [&](Value first_depth) {
    for (size_t side = 0; side < 2; ++side) fetch(side, staging.at(side), first_depth);
  };
  const auto [begin, end] = depths_;
  fetch_both(begin);
  loop(begin, end, shape_.depth, [&, end = end](Value first_depth) {
    for (size_t side = 0; side < 2; ++side) stage(side, staging.at(side));
    barrier();
    const Value next = first_depth + shape_.depth;
    // The branch also keeps a driver from moving the loads down to where they are used.
    when(next < end, [&] { fetch_both(next); });
    multiply();
    barrier();
  });
}

uint32_t MatmulBlock::store_width(uint32_t limit) const {
  return run_width(problem_.job, problem_.axes.columns, limit);
}

/// All the runs are computed before any is stored, so that what they load is in flight together.
void MatmulBlock::store(std::span<const Run> runs) const {
  const Value rows = expression_.extent(problem_.axes.rows);
  const Value columns = expression_.extent(problem_.axes.columns);
  std::vector<std::function<void()>> writes;
  for (const Run& run : runs) {
    const auto width = static_cast<uint32_t>(run.sums.size());
    const Value row = first_[0] + run.row;
    const Value column = first_[1] + run.column;
    const Value inside = (row < rows) & (column < columns);
    if (partials_ >= 0) {
      when(inside, [&] {
        const Span memory = expression_.launcher().buffer(partials_, sum_dtype(problem_));
        memory.store((matrix_ * rows + row) * columns + column, run.sums);
      });
      continue;
    }
    Point at = expression_.point(problem_.axes.columns, width);
    at.coordinates = origin_.coordinates;
    expression_.place(at, problem_.axes.rows, min(row, rows - 1));
    expression_.place(at, problem_.axes.columns, min(column, columns - width));
    set_sums(problem_, at, run.sums);
    // An index that comes of a sum outside the result must not be reported.
    if (problem_.job.fault_buffer < 0) expression_.evaluate(problem_.job.stores[0].value, at);
    writes.emplace_back([this, inside, at] { when(inside, [&] { expression_.store(at); }); });
  }
  for (const auto& write : writes) write();
}

}  // namespace weft::kernels::gpu
