#pragma once

// Optimizers, learning-rate schedules, gradient clipping and loss scaling. All that changes from
// step to step is in variables on the device, so a whole step can be one compiled function.
// Gradients come in the order of `Optimizer::parameters`; an undefined one is passed over.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/autograd.h"
#include "weft/nn/module.h"

namespace weft::optim {

/// Gives the factor for the learning rate from the number of steps taken so far, an i32 array.
using Schedule = std::function<Array(const Array& step)>;

/// From `start` up to 1 in a straight line, and from there `then`, which counts from 0 again.
Schedule warmup(int64_t steps, Schedule then = {}, double start = 0);
/// From 1 to `end` in a straight line, and then `end`.
Schedule linear_decay(int64_t steps, double end = 0);
/// From 1 to `end` along half a cosine. Like PyTorch's, it rises again after that.
Schedule cosine_decay(int64_t steps, double end = 0);
/// Multiplies by `gamma` after every `step_size` steps.
Schedule step_decay(int64_t step_size, double gamma = 0.1);
/// Multiplies by `gamma` after every step.
Schedule exponential_decay(double gamma);

/// Parameters that share a learning rate and a weight decay: by default the optimizer's.
struct Group {
  std::vector<Variable> parameters;
  std::optional<double> lr = {};
  std::optional<double> weight_decay = {};
};

/// What an optimizer updates: f32 or f64 variables, all of one type and on one device.
struct Parameters {
  Parameters(const nn::Module& module) : groups{{module.parameters()}} {}
  Parameters(std::vector<Variable> variables) : groups{{std::move(variables)}} {}
  Parameters(std::vector<Group> listed) : groups(std::move(listed)) {}

  std::vector<Group> groups;
};

struct UpdateRule;

/// Updates each parameter and its moments in place, in one dispatch. Copies share their state.
class Optimizer {
 public:
  /// "SGD" or "AdamW".
  std::string_view kind() const;
  /// Group by group.
  const std::vector<Variable>& parameters() const;

  /// Queues the update. If a gradient does not fit its parameter, it raises and changes nothing.
  void step(std::span<const Array> gradients) const;
  /// The same, unless `condition`, one bool on the device, is false. Then nothing changes.
  void step_if(const Array& condition, std::span<const Array> gradients) const;

  /// The steps taken so far, as i32.
  Array step_count() const;
  /// A group's learning rate for the next step, with the schedule's factor.
  Array current_lr(size_t group = 0) const;

  // A compiled step follows changes to these without a new trace. It may not call them itself.
  size_t group_count() const;
  double lr(size_t group = 0) const;
  double weight_decay(size_t group = 0) const;
  /// Of one group, or of all.
  void set_lr(double value, std::optional<size_t> group = {}) const;
  void set_weight_decay(double value, std::optional<size_t> group = {}) const;

  /// The counts, the moments, and each group's learning rate and weight decay.
  nn::Named<Array> state_dict() const;
  /// If a key or a shape differs, it raises ValueError and changes nothing.
  void load_state_dict(const nn::Named<Array>& state) const;

 protected:
  Optimizer(const Parameters& parameters, UpdateRule rule, double lr, double weight_decay,
            Schedule schedule);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct SgdOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
  Schedule schedule = {};
};

/// torch.optim.SGD.
struct SGD : Optimizer {
  explicit SGD(const Parameters& parameters, const SgdOptions& options = {});
};

struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
  Schedule schedule = {};
};

/// torch.optim.AdamW. Without weight decay it is Adam.
struct AdamW : Optimizer {
  explicit AdamW(const Parameters& parameters, const AdamWOptions& options = {});
};

struct Clipped {
  std::vector<Array> gradients;
  Array norm;  ///< Before the clipping.
};

/// Scales the gradients down together, so that their joint Euclidean norm is at most `max_norm`.
Clipped clip_grad_norm(std::span<const Array> gradients, double max_norm);
/// Clips each element to [-clip_value, clip_value].
std::vector<Array> clip_grad_value(std::span<const Array> gradients, double clip_value);

struct LossScalerOptions {
  double init_scale = 65536;
  double growth_factor = 2;
  double backoff_factor = 0.5;
  int64_t growth_interval = 2000;
};

/// Keeps small gradients from vanishing in f16, by the rule of torch.amp.GradScaler. Copies share
/// their state.
class LossScaler {
 public:
  explicit LossScaler(const LossScalerOptions& options = {}, const Device& device = {});

  /// As `weft::value_and_grad`, with the backward pass scaled. The results have their true sizes.
  template <class Function>
  auto value_and_grad(Function function, std::vector<Variable> variables) const {
    const auto loss = [*this, function = std::move(function)](const auto&... given) {
      return amplify(function(given...));
    };
    return [*this, both = weft::value_and_grad(loss, std::move(variables))](const auto&... given) {
      auto result = both(given...);
      for (Array& gradient : result.grad) gradient = unscale(gradient);
      return result;
    };
  }
  /// The two halves of that. `amplify` keeps the loss's value, and scales its gradient.
  Array amplify(const Array& loss) const;
  Array unscale(const Array& gradient) const;

  /// Takes the optimizer's step if all gradients are finite, and adjusts the scale. The device
  /// decides, so nothing waits. Gives whether the step was taken.
  Array step(const Optimizer& optimizer, std::span<const Array> gradients) const;

  Array scale() const { return scale_.get(); }

  nn::Named<Array> state_dict() const;
  /// If a key or a shape differs, it raises ValueError and changes nothing.
  void load_state_dict(const nn::Named<Array>& state) const;

 private:
  nn::Named<Variable> variables() const;

  LossScalerOptions options_;
  Variable scale_;
  Variable streak_;  ///< Finite steps since the scale last changed.
};

}  // namespace weft::optim
