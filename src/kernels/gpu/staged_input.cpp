#include "kernels/gpu/staged_input.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// After each run, so that neighbouring threads read different banks.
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
      shape_(walk_along(expression.job(), 8, group_threads(), 1)),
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
    when(step.valid & (shape_.team.number() == 0),
         [&] { shared_.store(place(step.position), values); });
    return none;
  });
  barrier();
}

Values StagedInput::run_at(Value position) const {
  return shared_.load(place(position), run_width_);
}

}  // namespace weft::kernels::gpu
