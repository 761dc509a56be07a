#include <limits>

#include "nn/modules/store.h"
#include "nn/optim/checks.h"
#include "nn/optim/saved_state.h"
#include "nn/precision.h"
#include "weft/optim.h"

namespace weft::optim {

LossScaler::LossScaler(const LossScalerOptions& options, const Device& device) : options_(options) {
  constexpr std::string_view kind = "LossScaler";
  const auto [start, growth, backoff, interval] = options;
  require_option(kind, "init_scale", start, start > 0 && start <= finfo(f32).max,
                 "above 0, and finite in f32");
  require_option(kind, "growth_factor", growth, growth > 1, "above 1");
  require_option(kind, "backoff_factor", backoff, backoff > 0 && backoff < 1, "between 0 and 1");
  require_option(kind, "growth_interval", interval, interval > 0 && interval <= iinfo(i32).max,
                 "from 1 to 2**31 - 1");
  nn::store({{scale_, full({}, start, f32, device)}, {streak_, zeros({}, i32, device)}});
}

Array LossScaler::amplify(const Array& loss) const {
  const auto same = [](std::span<const Array> x) { return std::vector{x[0]}; };
  const auto scaled = [factor = scale()](auto, auto, std::span<const Array> gradients) {
    return std::vector{gradients[0] * factor};
  };
  return custom_vjp("LossScaler", same, scaled)(std::vector{nn::widen(loss)})[0];
}

Array LossScaler::unscale(const Array& gradient) const {
  // Clipping by value would make an infinity look sound, but it keeps a NaN.
  const Array unscaled =
      where(isfinite(gradient), gradient / scale(), std::numeric_limits<double>::quiet_NaN());
  return nn::narrow_like(gradient, unscaled);
}

Array LossScaler::step(const Optimizer& optimizer, std::span<const Array> gradients) const {
  const Array old = scale();
  Array is_finite = ones_like(old, boolean);
  for (const Array& gradient : gradients) {
    if (gradient.defined()) is_finite = is_finite & all(isfinite(gradient));
  }
  optimizer.step_if(is_finite, gradients);

  const Array streak = where(is_finite, streak_.get() + 1, 0);
  const Array grows = streak >= options_.growth_interval;
  const Array grown = old * options_.growth_factor;
  const Array shrunk = maximum(old * options_.backoff_factor, finfo(f32).smallest_normal);
  nn::store({{scale_, where(is_finite, where(grows & isfinite(grown), grown, old), shrunk)},
             {streak_, where(grows, 0, streak)}});
  return is_finite;
}

nn::Named<Variable> LossScaler::variables() const {
  return {{"scale", scale_}, {"streak", streak_}};
}

nn::Named<Array> LossScaler::state_dict() const { return values_of(variables()); }

void LossScaler::load_state_dict(const nn::Named<Array>& state) const {
  load_values("LossScaler", variables(), state);
}

}  // namespace weft::optim
