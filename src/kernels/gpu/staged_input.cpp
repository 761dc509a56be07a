#include "kernels/gpu/staged_input.h"

#include "kernels/gpu/team.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// A thread computes this many elements at a time.
constexpr uint32_t piece_width = 8;
/// After each run, so that neighbouring threads read different banks. It holds its pieces' sums.
constexpr uint32_t run_padding = 4;

}  // namespace

int64_t StagedInput::shared_bytes(int64_t depth, uint32_t run_width) {
  return depth / run_width * (run_width + run_padding) * itemsize(f32);
}

StagedInput::StagedInput(const Expression& expression, int term, const Point& origin,
                         uint32_t run_width, const Span& shared)
    : expression_(expression),
      term_(term),
      run_width_(run_width),
      shape_(walk_along(expression.job(), piece_width, group_threads(), 1)),
      walk_(expression, shape_, origin),
      shared_(shared) {
  for (const RowWalk::Step& step : walk_.steps()) loads_.emplace_back(expression, term, step.at);
}

Value StagedInput::place(Value position) const {
  return position + position / run_width_ * run_padding;
}

void StagedInput::fill(TeamReducer& reducer) {
  for (size_t i = 0; i < loads_.size(); ++i) walk_.steps()[i].at = loads_[i].ready();
  walk_.reduce_all(reducer);
  walk_.fold({}, [&](RowWalk::Step& step, const Values& none) {
    const Values values = expression_.evaluate(term_, step.at);
    when(step.valid & (shape_.team.number() == 0), [&] {
      const Value in_run = step.position % run_width_;
      shared_.store(place(step.position), values);
      shared_.store(place(step.position - in_run) + run_width_ + in_run / piece_width,
                    sum_in_pairs(values));
    });
    return none;
  });
  barrier();
}

CodedRun::Input StagedInput::run_at(Value position) const {
  const Values sums = shared_.load(place(position) + run_width_, run_width_ / piece_width);
  return {shared_.load(place(position), run_width_), sum_in_pairs(sums)};
}

}  // namespace weft::kernels::gpu
