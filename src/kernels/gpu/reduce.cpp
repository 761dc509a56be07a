// Reductions, softmax and norms: a team of threads for each row, or for each run of rows.

#include <algorithm>

#include "kernels/gpu/column_walk.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/repack.h"
#include "kernels/gpu/row_walk.h"
#include "kernels/gpu/team.h"
#include "kernels/gpu/values.h"
#include "kernels/job_queries.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// Neighbouring rows that a group takes when rows are columns of memory: a full cache line of f32.
constexpr uint32_t column_lanes = 32;
/// A row is split when a thread would take more steps than this and the GPU is not full.
constexpr int64_t steps_to_split = 32;
/// It costs a second dispatch however it is cut, so the parts are short, unless they are columns
/// and each has many partial results to write.
constexpr int64_t steps_per_part = 2;
constexpr int64_t steps_per_column_part = 16;
/// Past this it is split anyway, which bounds both the rounding error and the length of a loop.
constexpr int64_t max_steps = 4096;
constexpr int64_t groups_per_unit = 8;

class RowKernel {
 public:
  RowKernel(const Job& job, Launcher& launcher)
      : job_(job),
        launcher_(launcher),
        expression_(job, launcher),
        outer_(outer_axes(job)),
        rows_(extent(job, outer_)),
        threads_(launcher.default_threads()),
        reductions_(terms_of_kind(job, Term::Kind::reduce)),
        stores_rows_((accessed_axes(job, job.stores[0].access) & job.inner) == 0) {
    const bool is_plain = stores_rows_ && reductions_.size() == 1;
    if (is_plain && rows_ > 1 && ColumnWalk::suits(job, reductions_[0])) {
      columns_.emplace(job, reductions_[0], launcher);
      shape_ = {.team = columns_->team()};
    } else {
      shape_ = pick_shape();
    }
  }

  void launch() {
    const int64_t parts = count_parts();
    if (parts > 1) return launch_split(parts);
    if (columns_) return launch_columns();
    launcher_.launch("reduce", threads_, groups(), [&](Value group) {
      const Row row = find_row(group, shape_.team, 1);
      TeamReducer reducer;
      RowWalk walk(expression_, shape_, row.at);
      walk.reduce_all(reducer);
      if (stores_rows_) {
        when(row.valid & (shape_.team.lane() == 0), [&] { expression_.store(walk.row()); });
        return;
      }
      walk.fold({}, [&](RowWalk::Step& step, const Values& nothing) {
        when(row.valid & step.valid, [&] { expression_.store(step.at); });
        return nothing;
      });
    });
  }

 private:
  struct Row {
    Value number;
    Value valid;
    Point at;
  };

  WalkShape pick_shape() const {
    const int input = job_.terms[reductions_[0]].args[0];
    if (rows_ > 1 && is_closer_along(job_, input, outer_, job_.inner)) {
      const uint32_t lanes = power_of_two_for(rows_, column_lanes);
      const uint32_t size = power_of_two_for(extent(job_, job_.inner) / 4, threads_ / lanes);
      return {.team = {size, threads_ / size}, .unroll = 4};
    }
    const uint32_t widest = widest_load(job_, input);
    const bool rows_fill_gpu = rows_ >= launcher_.compute_units() * groups_per_unit;
    return walk_along(job_, run_width(job_, job_.inner, widest), threads_, rows_fill_gpu ? 4 : 1);
  }

  uint32_t rows_per_team() const { return columns_ ? columns_->width() : 1; }
  int64_t groups() const { return divide_up(rows_ / rows_per_team(), threads_ / shape_.team.size); }
  uint32_t span() const { return shape_.team.size * shape_.width; }

  int64_t count_parts() const {
    if (!stores_rows_ || reductions_.size() > 1 || ColumnWalk::is_window(job_)) return 1;
    const int64_t steps = divide_up(extent(job_, job_.inner), span());
    const int64_t to_fill =
        launcher_.compute_units() * (columns_ ? groups_per_unit / 2 : groups_per_unit) / groups();
    const int64_t useful =
        steps < steps_to_split
            ? 1
            : std::min(steps / (columns_ ? steps_per_column_part : steps_per_part), to_fill);
    return std::max(useful, divide_up(steps, max_steps));
  }

  Row find_row(Value group, Team team, uint32_t width) const {
    const Value number = (group * (threads_ / team.size) + team.number()) * width;
    const Value count = expression_.extent(outer_);
    Row row{min(number, count - width), number < count, expression_.point(outer_, width)};
    expression_.place(row.at, outer_, row.number);
    return row;
  }

  /// The team's totals over [begin, end), one for each of its rows.
  std::vector<Values> totals(const Row& row, Value begin, Value end) const {
    const int term = reductions_[0];
    const std::vector<Values> partials =
        columns_
            ? columns_->partials(row.at, begin, end)
            : std::vector<Values>{RowWalk(expression_, shape_, row.at, begin, end).partial(term)};
    return TeamReducer().reduce(Reduction(job_, job_.terms[term]), partials, shape_.team);
  }

  void launch_columns() {
    const int term = reductions_[0];
    launcher_.launch("reduce_columns", threads_, groups(), [&](Value group) {
      Row row = find_row(group, shape_.team, rows_per_team());
      for (const Values& total : totals(row, {}, {})) {
        row.at.known[term].push_back(Reduction(job_, job_.terms[term]).result(total));
      }
      when(row.valid & (shape_.team.lane() == 0), [&] { expression_.store(row.at); });
    });
  }

  /// One launch reduces parts of each row, and a second one combines them.
  void launch_split(int64_t wanted_parts) {
    const int64_t length = extent(job_, job_.inner);
    const int64_t part_length = divide_up(length, wanted_parts * span()) * span();
    const int64_t parts = divide_up(length, part_length);
    const int term = reductions_[0];
    const Reduction reduction(job_, job_.terms[term]);
    const int partials = launcher_.add_scratch(rows_ * parts * reduction.state_words() * 4);

    launcher_.launch("reduce_parts", threads_, groups() * parts, [&](Value group) {
      const Value count = word_param(parts);
      const Value size = word_param(part_length);
      const Value part = group % count;
      const Row row = find_row(group / count, shape_.team, rows_per_team());
      const Value end = min(part * size + size, expression_.extent(job_.inner));
      const std::vector<Values> states = totals(row, part * size, end);
      when(row.valid & (shape_.team.lane() == 0), [&] {
        for (uint32_t i = 0; i < states.size(); ++i) {
          reduction.save(launcher_.buffer(partials, u32), (row.number + i) * count + part,
                         word_param(rows_ * parts), states[i]);
        }
      });
    });

    const Team team{parts > 32 && rows_ < launcher_.compute_units() ? threads_ : 8, 1};
    launcher_.launch(
        "combine_parts", threads_, divide_up(rows_, threads_ / team.size), [&](Value group) {
          const Value count = word_param(parts);
          const Value stride = word_param(rows_ * parts);
          Row row = find_row(group, team, 1);
          const Variables state(reduction.identity());
          loop(team.lane(), count, team.size, [&](Value part) {
            const Span words = launcher_.buffer(partials, u32);
            const Values next = reduction.restore(words, row.number * count + part, stride);
            state.set(reduction.combine(state.get(), next));
          });
          row.at.set(term,
                     reduction.result(TeamReducer().reduce(reduction, {state.get()}, team)[0]));
          when(row.valid & (team.lane() == 0), [&] { expression_.store(row.at); });
        });
  }

  const Job& job_;
  Launcher& launcher_;
  Expression expression_;
  AxisSet outer_;
  int64_t rows_;
  uint32_t threads_;
  std::vector<int> reductions_;
  bool stores_rows_;  ///< One value for each row, not one for each element.
  WalkShape shape_;
  std::optional<ColumnWalk> columns_;
};

}  // namespace

void reduce(const Job& job, Launcher& launcher) {
  const auto repacked = with_repacked_weight(job, last_axis(outer_axes(job)), launcher);
  RowKernel(repacked ? *repacked : job, launcher).launch();
}

}  // namespace weft::kernels::gpu
