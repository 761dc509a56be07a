// Matmuls of a few rows, which are bound by reading the weights once. A team of threads sums a few
// columns, so that each run of the input that it computes serves several runs of weights.

#include <algorithm>

#include "kernels/gpu/kernels.h"
#include "kernels/gpu/row_walk.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// A depth that is a multiple of this is taken to be a weight's, which stays the same from call to
/// call, so the kernel is specialised on it.
constexpr int64_t fixed_depth_multiple = 64;
/// Loads of weights that one thread may unroll; the more are in flight, the nearer to copy speed.
constexpr uint32_t max_unrolled_loads = 32;
/// Two teams a group share its norm, and each runs far enough to hide its own final sum.
constexpr uint32_t group_size = 128;
constexpr uint32_t max_team = 64;
/// For each row, unless that leaves too few groups to fill the GPU.
constexpr uint32_t sums_per_team = 4;
constexpr int64_t matvec_groups_per_unit = 4;
/// Teams side by side when the weights are stored (depth, columns): 64 bytes of each line.
constexpr uint32_t teams_across = 4;

class Matvec {
 public:
  Matvec(const Job& job, Launcher& launcher, uint32_t threads)
      : job_(job),
        axes_(matmul_axes(job)),
        expression_(job, launcher, fixed_axes()),
        threads_(threads),
        rows_(static_cast<uint32_t>(extent(job, axes_.rows))) {
    for (int term = 0; term < static_cast<int>(job.terms.size()); ++term) {
      if (job.terms[term].kind == Term::Kind::dot) dots_.push_back(term);
    }
    const int weights = job.terms[dots_[0]].args[1];
    const Term* load = main_load(job, weights);
    const uint32_t widest = load == nullptr ? 1 : std::min(8U, elements_per_access(load->dtype));
    across_ = is_closer_along(job, weights, axes_.columns, job.inner);
    if (across_) {
      columns_ = run_width(job, axes_.columns, rows_ * dots_.size() > 4 ? 2 : widest);
      shape_ = {.team = {threads / teams_across, teams_across}, .unroll = launcher.unroll(4)};
    } else {
      shape_along_depth(run_width(job, job.inner, widest), launcher);
    }
  }

  int64_t groups() const { return extent(job_, axes_.batch) * groups_per_batch(); }

  void trace(Value group, TeamReducer& reducer) {
    origin_ = expression_.point();
    if (axes_.batch != 0) {
      const Value count = word_param(groups_per_batch());
      expression_.place(origin_, axes_.batch, group / count);
      group = group % count;
    }
    first_column_ = (group * (threads_ / shape_.team.size) + shape_.team.number()) * columns_;
    const std::vector<Point> rows = prepare_rows(reducer);
    RowWalk walk(expression_, shape_, origin_);
    const Values partial = walk.fold(zero_sums(), [&](RowWalk::Step& step, const Values& sums) {
      return select_all(step.valid, accumulate(step.at, rows, sums), sums);
    });
    store(total(partial, reducer));
  }

 private:
  const Term& dot(size_t which) const { return job_.terms[dots_[which]]; }
  size_t sum_index(size_t which, uint32_t row, uint32_t column) const {
    return (which * rows_ + row) * columns_ + column;
  }
  size_t sums_per_dot() const { return size_t{rows_} * columns_; }

  bool has_fixed_depth() const { return extent(job_, job_.inner) % fixed_depth_multiple == 0; }

  /// Of the columns, all axes but the first are sizes of heads and the like.
  AxisSet fixed_axes() const {
    const AxisSet minor_columns = axes_.columns & (axes_.columns - 1);
    return axes_.rows | axes_.spread | (has_fixed_depth() ? job_.inner | minor_columns : 0);
  }

  int64_t groups_per_batch() const {
    return ceil_div(extent(job_, axes_.columns), int64_t{columns_} * (threads_ / shape_.team.size));
  }

  void shape_along_depth(uint32_t width, const Launcher& launcher) {
    const int64_t runs = extent(job_, job_.inner) / width;
    uint32_t size = power_of_two_for(runs / 2, std::min(threads_, max_team));
    // A team that divides the depth needs no masks.
    if (runs % 32 == 0) size = std::min(size, static_cast<uint32_t>(runs & -runs));
    shape_ = {.team = {size, 1}, .width = width, .unroll = launcher.unroll(2)};

    const int64_t steps = ceil_div(runs, size);
    const auto dots = static_cast<uint32_t>(dots_.size());
    columns_ = power_of_two_for(sums_per_team / (dots * (rows_ > 4 ? 2 : 1)), 16);
    const auto is_too_many = [&] {
      return groups() < matvec_groups_per_unit * launcher.compute_units() ||
             steps * dots * columns_ > max_unrolled_loads;
    };
    while (columns_ > 1 && is_too_many()) columns_ /= 2;
    if (has_fixed_depth() &&
        steps * dots * columns_ * rows_ <= launcher.unroll(max_unrolled_loads)) {
      shape_.steps = static_cast<uint32_t>(steps);
    }
  }

  /// The origin of each row of the input. The whole group computes the reductions of a norm.
  std::vector<Point> prepare_rows(TeamReducer& reducer) const {
    const WalkShape shape = walk_along(job_, run_width(job_, job_.inner, 8), threads_, 1);
    std::vector<Point> rows;
    for (uint32_t row = 0; row < rows_; ++row) {
      Point at = origin_;
      expression_.place(at, axes_.rows, word_constant(row));
      RowWalk walk(expression_, shape, at);
      walk.reduce_all(reducer);
      rows.push_back(walk.row());
    }
    return rows;
  }

  Values zero_sums() const {
    Values zeros;
    for (size_t which = 0; which < dots_.size(); ++which) {
      zeros.insert(zeros.end(), sums_per_dot(), constant(compute_type(dot(which).dtype), 0));
    }
    return zeros;
  }

  /// The run of weights that goes with `depth`, for each column. Those past the end repeat others.
  std::vector<Values> load_weights(int term, const Point& depth) const {
    const Value count = expression_.extent(axes_.columns);
    std::vector<Values> runs;
    if (across_) {
      Point at = expression_.point(axes_.columns, columns_);
      at.coordinates = depth.coordinates;
      expression_.place(at, axes_.columns, min(first_column_, count - columns_));
      for (const Value weight : expression_.evaluate(term, at)) runs.push_back({weight});
      return runs;
    }
    for (uint32_t column = 0; column < columns_; ++column) {
      Point at = depth;
      expression_.place(at, axes_.columns, min(first_column_ + column, count - 1));
      runs.push_back(expression_.evaluate(term, at));
    }
    return runs;
  }

  Values load_input(const Point& depth, const Point& row_origin, uint32_t row) const {
    Point at = depth;
    expression_.place(at, axes_.rows, word_constant(row));
    for (const auto& [term, values] : row_origin.known) at.set(term, values[0]);
    return expression_.evaluate(dot(0).args[0], at);
  }

  Values accumulate(const Point& depth, const std::vector<Point>& rows, Values sums) const {
    std::vector<std::vector<Values>> weights(dots_.size());
    for (size_t which = 0; which < dots_.size(); ++which) {
      weights[which] = load_weights(dot(which).args[1], depth);
    }
    for (uint32_t row = 0; row < rows_; ++row) {
      const Values input = load_input(depth, rows[row], row);
      for (size_t which = 0; which < dots_.size(); ++which) {
        for (uint32_t column = 0; column < columns_; ++column) {
          Value& sum = sums[sum_index(which, row, column)];
          for (size_t i = 0; i < input.size(); ++i) {
            sum = multiply_add(input[i], weights[which][column][i], sum);
          }
        }
      }
    }
    return sums;
  }

  /// For each dot, the team's sums.
  std::vector<Values> total(const Values& partial, TeamReducer& reducer) const {
    const bool one_type =
        std::ranges::all_of(partial, [&](const Value& sum) { return sum.type == partial[0].type; });
    const Values all = one_type ? reducer.sum(partial, dot(0).dtype, shape_.team) : partial;
    std::vector<Values> totals;
    for (size_t which = 0; which < dots_.size(); ++which) {
      const auto first = all.begin() + static_cast<ptrdiff_t>(sum_index(which, 0, 0));
      const Values own(first, first + static_cast<ptrdiff_t>(sums_per_dot()));
      totals.push_back(one_type ? own : reducer.sum(own, dot(which).dtype, shape_.team));
    }
    return totals;
  }

  /// Every thread of the team has all the sums, so each takes one output.
  void store(const std::vector<Values>& totals) const {
    const auto sums = static_cast<uint32_t>(sums_per_dot());
    const auto outputs = static_cast<uint32_t>(sums * extent(job_, axes_.spread));
    const auto store_output = [&](Value output) {
      const Value sum = output % sums;
      const Value column = first_column_ + sum % columns_;
      when((output < outputs) & (column < expression_.extent(axes_.columns)), [&] {
        Point at = origin_;
        expression_.place(at, axes_.spread, output / sums);
        expression_.place(at, axes_.rows, sum / columns_);
        expression_.place(at, axes_.columns, column);
        for (size_t which = 0; which < dots_.size(); ++which) {
          const Reduction reduction(ReduceOp::sum, dot(which).dtype);
          at.set(dots_[which], reduction.result({pick(sum, totals[which])}));
        }
        expression_.store(at);
      });
    };
    if (outputs <= shape_.team.size) return store_output(shape_.team.lane());
    loop(shape_.team.lane(), outputs, shape_.team.size, store_output);
  }

  const Job& job_;
  MatmulAxes axes_;
  Expression expression_;
  uint32_t threads_;
  uint32_t rows_;
  std::vector<int> dots_;
  bool across_ = false;   ///< The weights' neighbours in memory are columns, not depths.
  uint32_t columns_ = 1;  ///< For each team.
  WalkShape shape_;

  Point origin_;
  Value first_column_;
};

/// Gives each matvec a range of the groups.
void trace_parts(std::span<Matvec> parts, Value group, TeamReducer& reducer) {
  if (parts.size() == 1) return parts[0].trace(group, reducer);
  const Value count = word_param(parts[0].groups());
  when(
      group < count, [&] { parts[0].trace(group, reducer); },
      [&] { trace_parts(parts.subspan(1), group - count, reducer); });
}

}  // namespace

void matvec(std::span<const Job> jobs, Launcher& launcher) {
  const uint32_t threads = std::min(launcher.default_threads(), group_size);
  std::vector<Matvec> parts;
  int64_t groups = 0;
  for (const Job& job : jobs) groups += parts.emplace_back(job, launcher, threads).groups();
  launcher.launch("matvec", threads, groups, [&](Value group) {
    TeamReducer reducer;
    trace_parts(parts, group, reducer);
  });
}

}  // namespace weft::kernels::gpu
