// Matmuls of a few rows, which are bound by reading the weights once. A team of threads sums a few
// columns, so that each run of the input that it computes serves several runs of weights. Most are
// over in microseconds, so every load starts as early as it can.

#include <algorithm>
#include <deque>

#include "kernels/gpu/coded_run.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/matvec_layout.h"
#include "kernels/gpu/staged_input.h"
#include "kernels/gpu/team.h"
#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// Halves a thread's sums: of each pair it keeps one, and adds that of the thread at `distance`,
/// which keeps the other.
Values trade_sums(const Values& sums, uint32_t distance) {
  const Value keeps_second = (local_index() & distance) != 0;
  Values kept;
  for (size_t i = 0; i < sums.size(); i += 2) {
    const Value given = select(keeps_second, sums[i], sums[i + 1]);
    kept.push_back(select(keeps_second, sums[i + 1], sums[i]) +
                   subgroup_shuffle_xor(given, distance));
  }
  return kept;
}

/// What the matvecs of a launch share, since each group runs only one of them.
struct MatvecMemory {
  TeamReducer reducer;
  std::optional<Span> input;
};

class Matvec {
 public:
  Matvec(const MatvecLayout& layout, Launcher& launcher, Value group)
      : layout_(layout),
        job_(layout.job),
        team_(layout.walk.team),
        expression_(job_, launcher, layout.fixed_axes()),
        origin_(expression_.point()) {
    if (layout.axes.batch != 0) {
      const Value count = word_param(layout.groups_per_batch());
      expression_.place(origin_, layout.axes.batch, group / count);
      group = group % count;
    }
    first_column_ = (group * (layout.threads / team_.size) + team_.number()) * layout.columns;
  }

  void trace(MatvecMemory& memory) {
    if (layout_.staged_bytes > 0)
      staged_.emplace(expression_, dot(0).args[0], origin_, layout_.walk.width,
                      memory.input.value());
    RowWalk walk(expression_, layout_.walk, origin_);
    // No load moves up past a norm's barrier, so an unrolled walk starts its loads before that.
    // Half of the codes start after it, and so arrive while the others are being decoded.
    const size_t loads = layout_.has_norm() ? walk.steps().size() * operand_runs() : 0;
    prefetch(walk, staged_ ? loads / 2 : loads);
    std::optional<Prefetch> ending;
    if (outputs() <= team_.size)
      ending.emplace(expression_, job_.stores[0].value, output_point(team_.lane()));
    prepare_rows(memory.reducer);
    prefetch(walk, loads);

    const Values partial = walk.fold(zero_sums(), [&](RowWalk::Step& step, const Values& sums) {
      std::vector<Point> operands = loads == 0 ? operands_at(step.at) : take_prefetched();
      const Values added = layout_.coded.empty() ? accumulate(operands, sums)
                                                 : accumulate_coded(step, operands, sums);
      return select_all(step.valid, added, sums);
    });
    store(total(partial, memory.reducer), ending);
  }

 private:
  /// For each dot, a thread's share of its team's sums: those at `lane % period`, a period apart.
  struct Totals {
    std::vector<Values> sums;
    uint32_t period = 1;
  };

  const Term& dot(size_t which) const { return job_.terms[layout_.dots[which]]; }
  uint32_t sums_per_dot() const { return layout_.rows * layout_.columns; }
  /// Lines of weights go by dot and then column.
  size_t sum_index(uint32_t line, uint32_t row) const {
    return line / layout_.columns * sums_per_dot() + row * layout_.columns + line % layout_.columns;
  }
  uint32_t runs_per_dot() const { return layout_.across ? 1 : layout_.columns; }
  size_t weight_runs() const { return layout_.dots.size() * runs_per_dot(); }
  size_t input_runs() const { return staged_ ? 0 : size_t{layout_.rows} * layout_.halves(); }
  size_t operand_runs() const { return weight_runs() + input_runs(); }
  uint32_t outputs() const {
    return sums_per_dot() * static_cast<uint32_t>(extent(job_, layout_.axes.spread));
  }

  /// The whole group computes the reductions of a norm.
  void prepare_rows(TeamReducer& reducer) {
    if (staged_) return staged_->fill(reducer);
    const WalkShape shape = walk_along(job_, run_width(job_, job_.inner, 8), layout_.threads, 1);
    for (uint32_t row = 0; row < layout_.rows; ++row) {
      Point at = origin_;
      expression_.place(at, layout_.axes.rows, word_constant(row));
      RowWalk walk(expression_, shape, at);
      walk.reduce_all(reducer);
      rows_.push_back(walk.row());
    }
  }

  Values zero_sums() const {
    Values zeros;
    for (size_t which = 0; which < layout_.dots.size(); ++which) {
      zeros.insert(zeros.end(), sums_per_dot(), constant(compute_type(dot(which).dtype), 0));
    }
    return zeros;
  }

  /// The whole of a run along the depth, or one of the halves of a run of 4-bit codes.
  Point part_of(Point depth, uint32_t half) const {
    if (layout_.halves() == 1) return depth;
    depth.width = CodedRun::bytes;
    depth.coordinates.at(depth.axis) = word_constant(0);
    depth.coordinates.at(depth.axis - 1) = word_constant(half);
    return depth;
  }

  /// Columns past the end repeat others.
  Point weights_at(const Point& depth, uint32_t column) const {
    const AxisSet axes = layout_.axes.columns;
    Point at = layout_.across ? expression_.point(axes, layout_.columns) : part_of(depth, 0);
    if (layout_.across) at.coordinates = depth.coordinates;
    const Value last = expression_.extent(axes) - (layout_.across ? layout_.columns : 1);
    expression_.place(at, axes, min(first_column_ + column, last));
    return at;
  }

  /// The runs that go with `depth`: the weights by dot and column, then the input by row and half.
  std::vector<Point> operands_at(const Point& depth) const {
    std::vector<Point> points;
    points.reserve(operand_runs());
    for (uint32_t run = 0; run < weight_runs(); ++run)
      points.push_back(weights_at(depth, run % runs_per_dot()));
    for (uint32_t part = 0; part < input_runs(); ++part) {
      points.push_back(part_of(depth, part % layout_.halves()));
      expression_.place(points.back(), layout_.axes.rows, word_constant(part / layout_.halves()));
    }
    return points;
  }

  /// Starts loading the operands of the walk's steps, in order, until `count` have been started.
  void prefetch(RowWalk& walk, size_t count) {
    for (size_t next = prefetched_.size(); next < count; ++next) {
      const size_t run = next % operand_runs();
      const int term = run < weight_runs() ? dot(run / runs_per_dot()).args[1] : dot(0).args[0];
      prefetched_.emplace_back(expression_, term,
                               operands_at(walk.steps()[next / operand_runs()].at)[run]);
    }
  }

  /// The operands of the next step.
  std::vector<Point> take_prefetched() {
    std::vector<Point> operands;
    for (; operands.size() < operand_runs(); prefetched_.pop_front())
      operands.push_back(prefetched_.front().ready());
    return operands;
  }

  Values input_run(std::span<Point> operands, size_t row) const {
    Values run;
    for (Point& at : operands.subspan(weight_runs() + row * layout_.halves(), layout_.halves())) {
      for (const auto& [term, values] : rows_[row].known) at.set(term, values[0]);
      for (const Value value : expression_.evaluate(dot(0).args[0], at)) run.push_back(value);
    }
    return run;
  }

  Values accumulate(std::span<Point> operands, Values sums) const {
    std::vector<Values> lines;
    for (size_t run = 0; run < weight_runs(); ++run) {
      const Values weights = expression_.evaluate(dot(run / runs_per_dot()).args[1], operands[run]);
      if (!layout_.across) lines.push_back(weights);
      for (size_t i = 0; layout_.across && i < weights.size(); ++i) lines.push_back({weights[i]});
    }
    for (uint32_t row = 0; row < layout_.rows; ++row) {
      const Values input = input_run(operands, row);
      for (uint32_t line = 0; line < lines.size(); ++line) {
        Value& sum = sums[sum_index(line, row)];
        for (size_t i = 0; i < input.size(); ++i) sum = multiply_add(input[i], lines[line][i], sum);
      }
    }
    return sums;
  }

  CodedRun::Input coded_input(const RowWalk::Step& step, std::span<Point> operands,
                              size_t row) const {
    if (staged_) return staged_->run_at(select(step.valid, step.position, 0));
    const Values run = input_run(operands, row);
    return {run, sum_in_pairs(run)};
  }

  Values accumulate_coded(const RowWalk::Step& step, std::span<Point> operands, Values sums) const {
    std::vector<CodedRun> lines;
    lines.reserve(weight_runs());
    for (size_t run = 0; run < weight_runs(); ++run) {
      lines.emplace_back(expression_, layout_.coded[run / layout_.columns], operands[run]);
    }
    for (uint32_t row = 0; row < layout_.rows; ++row) {
      const CodedRun::Input input = coded_input(step, operands, row);
      for (uint32_t line = 0; line < lines.size(); ++line) {
        Value& sum = sums[sum_index(line, row)];
        sum = lines[line].add_products(input, sum);
      }
    }
    return sums;
  }

  /// Trading first takes one shuffle a sum, where adding up each across a subgroup takes five.
  Totals total(Values partial, TeamReducer& reducer) const {
    const uint32_t subgroup = layout_.threads % std::max(1U, features().subgroup_size) == 0
                                  ? features().subgroup_size
                                  : 0;
    const uint32_t reach = std::min(team_.size, subgroup / team_.stride);
    Totals totals;
    for (; totals.period < reach && sums_per_dot() / totals.period % 2 == 0; totals.period *= 2) {
      partial = trade_sums(partial, totals.period * team_.stride);
    }
    const Team rest{team_.size / totals.period, team_.stride * totals.period};
    const bool one_type =
        std::ranges::all_of(partial, [&](const Value& sum) { return sum.type == partial[0].type; });
    const Values all = one_type ? reducer.sum(partial, dot(0).dtype, rest) : partial;
    const size_t share = sums_per_dot() / totals.period;
    for (size_t which = 0; which < layout_.dots.size(); ++which) {
      const std::span own = std::span(all).subspan(which * share, share);
      const Values sums(own.begin(), own.end());
      totals.sums.push_back(one_type ? sums : reducer.sum(sums, dot(which).dtype, rest));
    }
    return totals;
  }

  Value output_column(Value output) const { return first_column_ + output % layout_.columns; }

  /// Outputs past the end repeat others.
  Point output_point(Value output) const {
    const MatmulAxes& axes = layout_.axes;
    output = min(output, outputs() - 1);
    Point at = origin_;
    expression_.place(at, axes.spread, output / sums_per_dot());
    expression_.place(at, axes.rows, output % sums_per_dot() / layout_.columns);
    expression_.place(at, axes.columns,
                      min(output_column(output), expression_.extent(axes.columns) - 1));
    return at;
  }

  /// The threads of a team take its outputs in turn.
  void store(const Totals& totals, const std::optional<Prefetch>& ending) const {
    const Value columns = expression_.extent(layout_.axes.columns);
    const auto store_output = [&](Value output) {
      when((output < outputs()) & (output_column(output) < columns), [&] {
        Point at = ending ? ending->ready() : output_point(output);
        for (size_t which = 0; which < layout_.dots.size(); ++which) {
          const Value sum = pick(output % sums_per_dot() / totals.period, totals.sums[which]);
          at.set(layout_.dots[which], Reduction(ReduceOp::sum, dot(which).dtype).result({sum}));
        }
        expression_.store(at);
      });
    };
    if (outputs() <= team_.size) return store_output(team_.lane());
    loop(team_.lane(), outputs(), team_.size, store_output);
  }

  const MatvecLayout& layout_;
  const Job& job_;
  Team team_;
  Expression expression_;
  Point origin_;
  Value first_column_;
  std::vector<Point> rows_;  ///< The origin of each row of the input, with its norm known.
  std::optional<StagedInput> staged_;
  std::deque<Prefetch> prefetched_;
};

/// Gives each matvec a range of the groups.
void trace_parts(std::span<const MatvecLayout> parts, Launcher& launcher, Value group,
                 MatvecMemory& memory) {
  const auto trace_first = [&] { Matvec(parts[0], launcher, group).trace(memory); };
  if (parts.size() == 1) return trace_first();
  const Value count = word_param(parts[0].groups());
  when(group < count, trace_first,
       [&] { trace_parts(parts.subspan(1), launcher, group - count, memory); });
}

}  // namespace

void matvec(std::span<const Job> jobs, Launcher& launcher) {
  const std::vector<MatvecLayout> parts = choose_layouts(jobs, launcher);
  int64_t groups = 0;
  int64_t staged_bytes = 0;
  for (const MatvecLayout& part : parts) {
    groups += part.groups();
    staged_bytes = std::max(staged_bytes, part.staged_bytes);
  }
  launcher.launch("matvec", parts[0].threads, groups, [&](Value group) {
    MatvecMemory memory;
    if (staged_bytes > 0) memory.input = Span::shared(f32, static_cast<uint32_t>(staged_bytes / 4));
    trace_parts(parts, launcher, group, memory);
  });
}

}  // namespace weft::kernels::gpu
