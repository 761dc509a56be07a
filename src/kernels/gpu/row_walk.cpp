#include "kernels/gpu/row_walk.h"

#include "kernels/gpu/values.h"
#include "kernels/job_queries.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// More would keep too much of the row in registers.
constexpr int64_t max_kept_steps = 4;

}  // namespace

WalkShape walk_along(const Job& job, uint32_t width, uint32_t max_threads,
                     uint32_t preferred_steps) {
  const int64_t runs = extent(job, job.inner) / width;
  const uint32_t threads = power_of_two_for(divide_up(runs, preferred_steps), max_threads);
  const int64_t steps = divide_up(runs, threads);
  return {{threads, 1}, width, steps <= max_kept_steps ? static_cast<uint32_t>(steps) : 0, 2};
}

RowWalk::RowWalk(const Expression& expression, const WalkShape& shape, const Point& row,
                 Value begin, Value end)
    : expression_(expression),
      shape_(shape),
      row_(row),
      begin_(begin.defined() ? begin : word_constant(0)),
      end_(end.defined() ? end : expression.extent(expression.job().inner)) {
  const uint32_t span = shape.team.size * shape.width;
  const auto length = known_bits(end_);
  for (uint32_t i = 0; i < shape.steps; ++i) {
    const bool inside = i + 1 < shape.steps || (length && *length % span == 0);
    steps_.push_back(step_at(begin_ + shape.team.lane() * shape.width + i * span, inside));
  }
}

RowWalk::Step RowWalk::step_at(Value position, bool surely_inside) const {
  const AxisSet inner = expression_.job().inner;
  Step step{expression_.point(inner, shape_.width), position,
            surely_inside ? constant(Type::boolean, true) : position < end_};
  step.at.coordinates = row_.coordinates;
  for (const auto& [term, values] : row_.known) step.at.set(term, values[0]);
  expression_.place(step.at, inner, select(step.valid, position, begin_));
  return step;
}

Values RowWalk::fold(const Values& initial, const Visit& visit) {
  if (!steps_.empty()) {
    Values state = initial;
    for (Step& step : steps_) state = visit(step, state);
    return state;
  }
  const uint32_t span = shape_.team.size * shape_.width;
  const Variables carried(initial);
  loop(begin_ + shape_.team.lane() * shape_.width, end_, span * shape_.unroll, [&](Value position) {
    Values state = carried.get();
    for (uint32_t i = 0; i < shape_.unroll; ++i) {
      Step step = step_at(position + i * span, i == 0);
      state = visit(step, state);
    }
    carried.set(state);
  });
  return carried.get();
}

Values RowWalk::partial(int term) {
  const Term& reduce = expression_.job().terms[term];
  const Reduction reduction(expression_.job(), reduce);
  return fold(reduction.identity(), [&](Step& step, const Values& state) {
    const Values elements = expression_.evaluate(reduce.args[0], step.at);
    Values run = reduction.start(elements[0], step.position);
    for (uint32_t i = 1; i < elements.size(); ++i) {
      run = reduction.combine(run, reduction.start(elements[i], step.position + i));
    }
    return select_all(step.valid, reduction.combine(state, run), state);
  });
}

void RowWalk::reduce_all(TeamReducer& reducer) {
  const Job& job = expression_.job();
  for (const int term : terms_of_kind(job, Term::Kind::reduce)) {
    const Reduction reduction(job, job.terms[term]);
    const Value total =
        reduction.result(reducer.reduce(reduction, {partial(term)}, shape_.team)[0]);
    row_.set(term, total);
    for (Step& step : steps_) step.at.set(term, total);
  }
}

}  // namespace weft::kernels::gpu
