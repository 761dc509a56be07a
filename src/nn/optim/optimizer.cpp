// What all optimizers share: their parameters, counts, rates and saved state.

#include <algorithm>

#include "autograd/unread_outputs.h"
#include "nn/modules/store.h"
#include "nn/optim/checks.h"
#include "nn/optim/saved_state.h"
#include "nn/optim/update_rule.h"
#include "ops/internals.h"
#include "ops/lost_device.h"
#include "ops/picking.h"
#include "ops/trace.h"
#include "weft/ops.h"
#include "weft/optim.h"

namespace weft::optim {
namespace {

/// Vectors side by side. Unlike `stack`, it fuses into one dispatch.
Array side_by_side(const std::vector<Array>& columns) {
  const Array places = arange(std::ssize(columns), i32, columns[0].device());
  Array table = expand_dims(columns[0], 1);
  for (int i = 1; i < std::ssize(columns); ++i) {
    table = where(places == i, expand_dims(columns[i], 1), table);
  }
  return table;
}

Array host_vector(const std::vector<double>& values) {
  return asarray(values, Device::open("cpu"));
}

/// This is what may run out of memory, so it comes while nothing has changed.
void queue_backward_pass(std::span<const Array> gradients, const Device& device) {
  std::vector<Array> pending = autograd::take_outputs(device);
  std::ranges::copy_if(gradients, std::back_inserter(pending), &Array::defined);
  eval(pending);
}

/// Unlike in `store`, the variables let go of their old values first, so the update is in place. If
/// it cannot be queued they take them back from the pending graph, or a second try would step
/// twice.
void store_in_place(const nn::Assignments& changes) {
  if (is_tracing()) {
    for (const auto& [variable, value] : changes) variable.set(value);
    return;
  }
  std::vector<Array> values;
  std::vector<std::weak_ptr<graph::Node>> before;
  for (const auto& [variable, value] : changes) {
    values.push_back(value);
    before.emplace_back(Internals::node(ops::stored_value(variable)));
  }
  try {
    for (const auto& [variable, value] : changes) variable.set(value);
    eval(values);
  } catch (...) {
    // One is gone only if a backlog had its update queued already. Then the whole step stands.
    if (std::ranges::any_of(before, [](const auto& old) { return old.expired(); })) throw;
    for (size_t i = 0; i < changes.size(); ++i) {
      changes[i].first.set(Internals::array(before[i].lock()));
    }
    throw;
  }
}

/// A number for each group, and on the device a copy for each parameter.
struct Rate {
  std::string_view name;
  std::vector<double> of_groups = {};
  Variable of_parameters = Variable();
};

}  // namespace

struct Optimizer::State {
  void add_parameter(const Variable& parameter, size_t group) {
    const Array value = parameter.get();
    const size_t number = parameters.size();
    if (!value.defined()) fail<ValueError>("{}: parameter {} holds no array.", rule.kind, number);
    if (value.dtype() != f32 && value.dtype() != f64) {
      fail<TypeError>(
          "{}: parameter {} is {}, in which small updates would be lost. Keep the weights that are "
          "trained in f32, and compute in 16 bits with autocast.",
          rule.kind, number, value.dtype());
    }
    if (std::ranges::count(parameters, parameter) > 0) {
      fail<ValueError>("{}: parameter {} is given twice. Put it in one group.", rule.kind, number);
    }
    if (number == 0) {
      dtype = value.dtype();
      device = value.device();
    }
    parameters.push_back(parameter);
    groups.push_back(group);
    shapes.push_back(value.shape());
    if (value.dtype() == dtype && value.device() == *device) return;
    fail<ValueError>("{}: parameter {} is {} on {}, and the first {} on {}. Use an optimizer each.",
                     rule.kind, number, value.dtype(), value.device().id(), dtype, device->id());
  }

  /// Everything starts as it is after a step, so that the second step needs no new trace.
  void start() {
    nn::Assignments first{{step, zeros({}, i32, *device)},
                          {updates, zeros({std::ssize(parameters)}, i32, *device)}};
    for (const Variable& parameter : parameters) {
      const Array value = parameter.get();
      const bool is_view = std::holds_alternative<graph::View>(Internals::node(value)->primitive);
      first.emplace_back(parameter, is_view ? ops::copied(rule.kind, value) : value);
      auto& own = moments.emplace_back(rule.moments.size());
      for (const Variable& moment : own) first.emplace_back(moment, zeros_like(value));
    }
    for (const Rate* rate : {&lr, &weight_decay}) {
      first.emplace_back(rate->of_parameters, spread(rate->name, rate->of_groups));
    }
    nn::store(first);
  }

  Array spread(std::string_view name, const std::vector<double>& of_groups) const {
    for (const double value : of_groups) require_not_negative(rule.kind, name, value);
    std::vector<double> values;
    values.reserve(groups.size());
    for (const size_t group : groups) values.push_back(of_groups[group]);
    if (dtype == f64) return asarray(values, *device);
    return asarray(std::vector<float>(values.begin(), values.end()), *device);
  }

  void require_untraced(std::string_view what) const {
    if (!is_tracing()) return;
    fail<ValueError>(
        "{}: a compiled function would use {} only while it is traced. Do that outside it; inside, "
        "use a schedule and current_lr.",
        rule.kind, what);
  }

  void require_group(size_t group) const {
    if (group < lr.of_groups.size()) return;
    fail<IndexError>("{}: there is no group {}, of {}.", rule.kind, group, lr.of_groups.size());
  }

  double get(const Rate& rate, size_t group) const {
    require_untraced(rate.name);
    require_group(group);
    return rate.of_groups[group];
  }

  void set(Rate& rate, double value, std::optional<size_t> group) const {
    require_untraced(rate.name);
    if (group) require_group(*group);
    std::vector<double> values = group ? rate.of_groups : std::vector(rate.of_groups.size(), value);
    if (group) values[*group] = value;
    rate.of_parameters.set(spread(rate.name, values));
    rate.of_groups = std::move(values);
  }

  Array scheduled_lr() const {
    if (!schedule) return lr.of_parameters.get();
    const Array factor = schedule(step.get());
    if (factor.size() != 1) {
      fail<ValueError>("{}: the schedule gave an array of shape {}. It must give one number.",
                       rule.kind, factor.shape());
    }
    return lr.of_parameters.get() * astype(reshape(factor, {}), dtype, *device);
  }

  void check(std::span<const Array> gradients) const {
    if (gradients.size() != parameters.size()) {
      fail<ValueError>("{}: it has {} parameters, and got {} gradients. Give one for each.",
                       rule.kind, parameters.size(), gradients.size());
    }
    for (size_t i = 0; i < parameters.size(); ++i) {
      require_fit(i, "parameter", parameters[i].get(),
                  "Make the optimizer after moving or resizing the model.");
      if (!gradients[i].defined()) continue;
      require_fit(i, "gradient", gradients[i], "A gradient must be like its parameter.");
    }
  }

  void require_fit(size_t number, std::string_view role, const Array& x,
                   std::string_view way_out) const {
    if (x.shape() == shapes[number] && x.dtype() == dtype && x.device() == *device) return;
    fail<ValueError>("{}: {} {} is {} of shape {} on {}, and should be {} of shape {} on {}. {}",
                     rule.kind, role, number, x.dtype(), x.shape(), ops::id_unless_lost(x.device()),
                     dtype, shapes[number], ops::id_unless_lost(*device), way_out);
  }

  /// 1 for each parameter that has a gradient, and 0 for the others.
  Array has_gradient(std::span<const Array> gradients) const {
    if (std::ranges::all_of(gradients, &Array::defined)) {
      return ones({std::ssize(gradients)}, i32, *device);
    }
    std::vector<int32_t> flags(gradients.size());
    std::ranges::transform(gradients, flags.begin(), &Array::defined);
    return asarray(flags, *device);
  }

  /// `taken` is 1 or 0.
  nn::Assignments after_step(const Array& taken, std::span<const Array> gradients) const {
    const Array applies = has_gradient(gradients) * taken;
    const Array counts = updates.get() + applies;
    std::vector<Array> columns = rule.coefficients(
        {scheduled_lr(), weight_decay.of_parameters.get(), astype(maximum(counts, 1), dtype)});
    columns.insert(columns.begin(), astype(applies, dtype));
    const Array table = side_by_side(columns);

    nn::Assignments changes{{step, step.get() + taken}, {updates, counts}};
    for (int i = 0; i < std::ssize(parameters); ++i) {
      if (!gradients[i].defined()) continue;
      std::vector<Variable> places{parameters[i]};
      places.insert(places.end(), moments[i].begin(), moments[i].end());
      std::vector<Array> values(places.size());
      std::ranges::transform(places, values.begin(), &Variable::get);
      values = rule.apply(values, gradients[i], table, i);
      for (size_t k = 0; k < places.size(); ++k) changes.emplace_back(places[k], values[k]);
    }
    return changes;
  }

  /// The rates come as new variables, so that a load can check them before it takes them.
  nn::Named<Variable> saved() const {
    nn::Named<Variable> named{{"lr", Variable(host_vector(lr.of_groups))},
                              {"weight_decay", Variable(host_vector(weight_decay.of_groups))},
                              {"step", step},
                              {"updates", updates}};
    for (size_t i = 0; i < moments.size(); ++i) {
      for (size_t k = 0; k < rule.moments.size(); ++k) {
        named.emplace_back(weft::format("{}_{}", rule.moments[k], i), moments[i][k]);
      }
    }
    return named;
  }

  UpdateRule rule;
  Schedule schedule;
  DType dtype = f32;
  std::optional<Device> device;
  Rate lr{"lr"};
  Rate weight_decay{"weight_decay"};
  Variable step;
  Variable updates;  ///< How many steps gave each parameter a gradient.

  // By parameter.
  std::vector<Variable> parameters;
  std::vector<size_t> groups;
  std::vector<Shape> shapes;
  std::vector<std::vector<Variable>> moments;
};

Optimizer::Optimizer(const Parameters& parameters, UpdateRule rule, double lr, double weight_decay,
                     Schedule schedule)
    : state_(std::make_shared<State>()) {
  state_->rule = std::move(rule);
  state_->schedule = std::move(schedule);
  if (is_tracing()) {
    fail<ValueError>("{}: it cannot be made inside a compiled function. Make it before.", kind());
  }
  for (const Group& group : parameters.groups) {
    for (const Variable& each : group.parameters) state_->add_parameter(each, group_count());
    state_->lr.of_groups.push_back(group.lr.value_or(lr));
    state_->weight_decay.of_groups.push_back(group.weight_decay.value_or(weight_decay));
  }
  if (state_->parameters.empty()) {
    fail<ValueError>("{}: there is no parameter to train. Give at least one.", kind());
  }
  state_->start();
}

std::string_view Optimizer::kind() const { return state_->rule.kind; }
const std::vector<Variable>& Optimizer::parameters() const { return state_->parameters; }
Array Optimizer::step_count() const { return state_->step.get(); }
size_t Optimizer::group_count() const { return state_->lr.of_groups.size(); }
double Optimizer::lr(size_t group) const { return state_->get(state_->lr, group); }
double Optimizer::weight_decay(size_t group) const {
  return state_->get(state_->weight_decay, group);
}
void Optimizer::set_lr(double value, std::optional<size_t> group) const {
  state_->set(state_->lr, value, group);
}
void Optimizer::set_weight_decay(double value, std::optional<size_t> group) const {
  state_->set(state_->weight_decay, value, group);
}

Array Optimizer::current_lr(size_t group) const {
  const auto first = std::ranges::find(state_->groups, group);
  if (first == state_->groups.end()) {
    fail<IndexError>("{}: it has no parameter in a group {}.", kind(), group);
  }
  const int64_t row = first - state_->groups.begin();
  return reshape(slice(state_->scheduled_lr(), 0, row, row + 1), {});
}

void Optimizer::step(std::span<const Array> gradients) const {
  step_if(full({}, true, boolean, *state_->device), gradients);
}

void Optimizer::step_if(const Array& condition, std::span<const Array> gradients) const {
  state_->check(gradients);
  if (condition.size() != 1 || condition.dtype() != boolean) {
    fail<ValueError>("{}: the condition is {} of shape {}. It must be one bool.", kind(),
                     condition.dtype(), condition.shape());
  }
  const nn::Assignments changes =
      state_->after_step(astype(reshape(condition, {}), i32), gradients);
  if (!is_tracing()) queue_backward_pass(gradients, *state_->device);
  store_in_place(changes);
}

nn::Named<Array> Optimizer::state_dict() const {
  state_->require_untraced("state_dict");
  return values_of(state_->saved());
}

void Optimizer::load_state_dict(const nn::Named<Array>& state) const {
  state_->require_untraced("load_state_dict");
  const nn::Named<Variable> places = state_->saved();
  nn::Named<Variable> staged;
  for (const auto& [key, place] : places) staged.emplace_back(key, Variable(place.get()));
  load_values(kind(), staged, state);

  const auto loaded = [&](std::string_view name, const Variable& saved) {
    const std::vector<double> values = saved.get().to_vector<double>();
    return std::pair(values, state_->spread(name, values));
  };
  const auto [lr, lr_on_device] = loaded("lr", staged[0].second);
  const auto [decay, decay_on_device] = loaded("weight_decay", staged[1].second);
  for (size_t i = 0; i < places.size(); ++i) places[i].second.set(staged[i].second.get());
  state_->lr.of_groups = lr;
  state_->lr.of_parameters.set(lr_on_device);
  state_->weight_decay.of_groups = decay;
  state_->weight_decay.of_parameters.set(decay_on_device);
}

}  // namespace weft::optim
