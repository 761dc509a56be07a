#include "kernels/gpu/matmul_block.h"

#include <algorithm>

#include "kernels/gpu/kernels.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// Groups go down bands of this many blocks, so that those that run together share operands in L2.
constexpr uint32_t band_rows = 8;

/// A depth of several axes is a convolution's, whose sizes are a weight's. Every slice divides by
/// them, which is quick for constants.
AxisSet window_axes(const Job& job) { return job.inner & (job.inner - 1); }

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
  dot = static_cast<int>(std::ranges::find(job.terms, Term::Kind::dot, &Term::kind) -
                         job.terms.begin());
  for (size_t side = 0; side < 2; ++side) {
    const int term = job.terms[dot].args.at(side);
    const AxisSet own = side == 0 ? axes.rows : axes.columns;
    operands.at(side) = {term, own, !is_closer_along(job, term, own, job.inner)};
  }
}

int64_t MatmulProblem::groups(const BlockShape& block) const {
  return extent(job, axes.batch) * ceil_div(extent(job, axes.rows), block.rows) *
         ceil_div(extent(job, axes.columns), block.columns);
}

MatmulBlock::MatmulBlock(const MatmulProblem& problem, Launcher& launcher, const BlockShape& shape,
                         DType staged, Value group)
    : problem_(problem),
      expression_(problem.job, launcher, window_axes(problem.job)),
      shape_(shape),
      staged_(staged),
      origin_(expression_.point()) {
  const Value down = round_up_div(expression_.extent(problem.axes.rows), shape.rows);
  const Value across = round_up_div(expression_.extent(problem.axes.columns), shape.columns);
  if (problem.axes.batch != 0) {
    expression_.place(origin_, problem.axes.batch, group / (down * across));
    group = group % (down * across);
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
  const Value depth = expression_.extent(problem_.job.inner);
  fetch_both(word_constant(0));
  loop(0, depth, shape_.depth, [&](Value first_depth) {
    for (size_t side = 0; side < 2; ++side) stage(side, staging.at(side));
    barrier();
    const Value next = first_depth + shape_.depth;
    // The branch also keeps a driver from moving the loads down to where they are used.
    when(next < depth, [&] { fetch_both(next); });
    multiply();
    barrier();
  });
}

uint32_t MatmulBlock::store_width(uint32_t limit) const {
  return run_width(problem_.job, problem_.axes.columns, limit);
}

void MatmulBlock::store(Value row, Value column, const Values& sums) const {
  const MatmulAxes& axes = problem_.axes;
  row = first_[0] + row;
  column = first_[1] + column;
  when((row < expression_.extent(axes.rows)) & (column < expression_.extent(axes.columns)), [&] {
    Point at = expression_.point(axes.columns, static_cast<uint32_t>(sums.size()));
    at.coordinates = origin_.coordinates;
    expression_.place(at, axes.rows, row);
    expression_.place(at, axes.columns, column);
    const Reduction reduction(ReduceOp::sum, problem_.job.terms[problem_.dot].dtype);
    for (const Value sum : sums) at.known[problem_.dot].push_back(reduction.result({sum}));
    expression_.store(at);
  });
}

void matmul(const Job& job, Launcher& launcher) {
  const MatmulProblem problem(job);
  if (!matmul_with_tiles(problem, launcher)) matmul_with_registers(problem, launcher);
}

}  // namespace weft::kernels::gpu
