#include <limits>
#include <numbers>

#include "nn/optim/checks.h"
#include "weft/ops.h"
#include "weft/optim.h"

namespace weft::optim {
namespace {

void require_steps(std::string_view operation, std::string_view name, int64_t steps,
                   int64_t least) {
  const bool fits = steps >= least && steps <= std::numeric_limits<int32_t>::max();
  require_option(operation, name, steps, fits, weft::format("from {} to 2**31 - 1", least));
}

Array ramp(const Array& step, int64_t steps, double start, double end) {
  const Array left = astype(steps - minimum(step, steps), f32) / steps;
  const Array done = astype(minimum(step, steps), f32) / steps;
  return left * start + done * end;
}

/// Rounding a `gamma` near 1 to f32 would be an error that grows with every step.
Array power_of(double gamma, const Array& exponent) {
  if (gamma == 0) return astype(exponent == 0, f32);
  return exp(astype(exponent, f32) * std::log(gamma));
}

}  // namespace

Schedule warmup(int64_t steps, Schedule then, double start) {
  require_steps("warmup", "steps", steps, 0);
  require_not_negative("warmup", "start", start);
  return [=, then = std::move(then)](const Array& step) {
    const Array later = then ? then(maximum(step - steps, 0)) : ones_like(step, f32);
    return steps == 0 ? later : where(step < steps, ramp(step, steps, start, 1), later);
  };
}

Schedule linear_decay(int64_t steps, double end) {
  require_steps("linear_decay", "steps", steps, 1);
  require_not_negative("linear_decay", "end", end);
  return [=](const Array& step) { return ramp(step, steps, 1, end); };
}

Schedule cosine_decay(int64_t steps, double end) {
  require_steps("cosine_decay", "steps", steps, 1);
  require_not_negative("cosine_decay", "end", end);
  return [=](const Array& step) {
    // (1 + cos(pi * step / steps)) / 2, in a form that stays exact as it nears 0.
    const Array left = astype(steps - step, f32) / steps;
    return end + (1 - end) * square(sin(left * (std::numbers::pi / 2)));
  };
}

Schedule step_decay(int64_t step_size, double gamma) {
  require_steps("step_decay", "step_size", step_size, 1);
  require_not_negative("step_decay", "gamma", gamma);
  return [=](const Array& step) { return power_of(gamma, floor_divide(step, step_size)); };
}

Schedule exponential_decay(double gamma) {
  require_not_negative("exponential_decay", "gamma", gamma);
  return [=](const Array& step) { return power_of(gamma, step); };
}

}  // namespace weft::optim
