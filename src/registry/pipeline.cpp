#include "weft/pipeline.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/format.h"
#include "ops/lost_device.h"
#include "ops/trace.h"
#include "registry/recipe.h"
#include "weft/compile.h"

namespace weft {
namespace registry {

std::string step_place(const std::string& label) { return "Pipeline: step " + label.substr(1); }

Value resolved(const Value& value, const Results& results) {
  return map_leaves(value, [&](const Value& leaf) {
    const auto* reference = leaf.get_if<Ref>();
    return reference != nullptr ? results.at(reference->name) : leaf;
  });
}

bool is_traceable(const Step& step) {
  // A step that names a device may move values through the host.
  return Definition::of(step.operation).is_traceable &&
         std::ranges::none_of(step.arguments, &Value::get_if<Device>);
}

Step Step::on(const Device& device) const {
  Step placed = *this;
  naming_errors(step_place(label), [&] {
    naming_errors(operation.name(), [&] {
      place(operation.signature(), placed.arguments, device);
      if (!Definition::of(operation).instantiate) return;
      Definition layer = Definition::of(operation);
      layer.body = layer.instantiate(placed.arguments, device);
      placed.operation = Definition::make(std::move(layer));
    });
  });
  return placed;
}

void Step::run(Results& results) const {
  naming_errors(step_place(label), [&] {
    Values given;
    for (const Parameter& parameter : operation.signature().parameters) {
      const Value& argument = arguments[given.size()];
      given.push_back(resolved(argument, results));
      if (argument.get_if<Ref>() && given.back().get_if<Values>() &&
          !accepts(parameter, Kind::arrays)) {
        fail<TypeError>("{}: {} is several results, {}. Go on with one of them, by pick.",
                        operation.name(), parameter.name, to_string(given.back()));
      }
      conform(operation.name(), parameter, given.back());
    }
    results.insert_or_assign(label, run_without_assigning(operation, std::move(given)));
  });
}

namespace {

/// A recipe on one device.
class Placed {
 public:
  Placed(const Recipe& recipe, const Device& device)
      : recipe_(recipe), device_(device), compiled_([this](std::span<const Array> inputs) {
          return build_graph(Values(inputs.begin(), inputs.end())).arrays();
        }) {
    // What is made here serves later calls too.
    const ops::Untraced untraced;
    for (const Step& step : recipe.steps) steps_.push_back(step.on(device));
  }
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;

  const Device& device() const { return device_; }

  /// Nothing holds the values between the steps afterwards, so all of them may fuse.
  Value build_graph(const Values& inputs) const {
    Results results;
    for (size_t i = 0; i < inputs.size(); ++i) {
      results.emplace(recipe_.signature.parameters[i].name, inputs[i]);
    }
    for (const Step& step : steps_) step.run(results);
    return resolved(recipe_.outputs, results);
  }

  Value queue(const Values& inputs) const {
    if (!recipe_.is_compilable || !std::ranges::all_of(inputs, &Value::get_if<Array>)) {
      Value result = build_graph(inputs);
      eval(arrays_within(result));
      return result;
    }
    const std::vector<Array> outputs = compiled_(Value(inputs).arrays());
    return recipe_.outputs.get_if<Values>() ? Value(outputs) : Value(outputs.front());
  }

 private:
  const Recipe& recipe_;
  Device device_;
  std::vector<Step> steps_;
  CompiledFunction compiled_;
};

/// Each holds a copy of the constants.
constexpr size_t max_devices = 8;

std::string spell_step(const Step& step) {
  std::vector<std::string> parts;
  const Value* argument = step.arguments.data();
  for (const Parameter& parameter : step.operation.signature().parameters) {
    const std::string text = to_string(*argument++);
    if (!parameter.default_value) {
      parts.push_back(text);
    } else if (text != to_string(*parameter.default_value)) {
      parts.push_back(parameter.name + "=" + text);
    }
  }
  return weft::format("{} = {}({})", step.label, step.operation.name(), join(parts));
}

}  // namespace
}  // namespace registry

class Pipeline::State {
 public:
  explicit State(registry::Recipe built) : recipe(std::move(built)) {}

  /// Chooses the device of a call, and moves its bound inputs there.
  std::shared_ptr<const registry::Placed> prepare(registry::Values& inputs,
                                                  std::optional<Device> device) {
    if (!device) device = recipe.device;
    if (!device) device = common_device(registry::arrays_within(inputs));
    registry::naming_errors("Pipeline",
                            [&] { registry::place(recipe.signature, inputs, *device); });
    return placed_on(*device);
  }

  const registry::Recipe recipe;

 private:
  static Device common_device(const std::vector<Array>& arrays) {
    if (arrays.empty()) return {};
    for (const Array& array : arrays) {
      if (array.device() == arrays.front().device()) continue;
      fail<ValueError>("Pipeline: the inputs are on {} and on {}. Ask for one device.",
                       ops::id_unless_lost(arrays.front().device()),
                       ops::id_unless_lost(array.device()));
    }
    return arrays.front().device();
  }

  /// The lock is not held while constants are copied, so two threads may both copy them.
  std::shared_ptr<const registry::Placed> placed_on(const Device& device) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(placed_, device, &registry::Placed::device);
    if (found != placed_.end()) return *found;
    lock.unlock();
    const auto made = std::make_shared<const registry::Placed>(recipe, device);
    lock.lock();
    placed_.push_front(made);
    if (placed_.size() > registry::max_devices) placed_.pop_back();
    return made;
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<const registry::Placed>> placed_;
};

Pipeline::Pipeline(registry::Recipe recipe) : state_(std::make_shared<State>(std::move(recipe))) {}

registry::Value Pipeline::operator()(registry::Values inputs, registry::NamedValues named,
                                     const std::optional<Device>& device) const {
  inputs = state_->recipe.signature.bind("Pipeline", std::move(inputs), std::move(named));
  return state_->prepare(inputs, device)->queue(inputs);
}

Explanation Pipeline::explain(registry::Values inputs, registry::NamedValues named,
                              const std::optional<Device>& device) const {
  inputs = state_->recipe.signature.bind("Pipeline", std::move(inputs), std::move(named));
  const registry::Value outputs = state_->prepare(inputs, device)->build_graph(inputs);
  Explanation plan = weft::explain(registry::arrays_within(outputs));
  plan.text = to_string(*this) + "\n" + plan.text;
  return plan;
}

registry::Operation Pipeline::operation() const {
  const registry::Recipe& recipe = state_->recipe;
  // As a step it runs where its inputs are, and stays lazy, to fuse with its neighbours.
  const auto body = [state = state_](registry::Values& inputs) {
    const std::vector<Array> arrays = registry::arrays_within(inputs);
    const auto device = arrays.empty() ? std::nullopt : std::optional(arrays.front().device());
    return state->prepare(inputs, device)->build_graph(inputs);
  };
  return registry::Definition::make(
      {.name = "Pipeline",
       .signature = recipe.signature,
       .body = body,
       .is_traceable = std::ranges::all_of(recipe.steps, registry::is_traceable)});
}

std::string to_string(const Pipeline& pipeline) {
  const registry::Recipe& recipe = pipeline.state_->recipe;
  std::vector<std::string> inputs;
  inputs.reserve(recipe.signature.parameters.size());
  for (const auto& parameter : recipe.signature.parameters) inputs.push_back(parameter.name);
  std::string text = weft::format("Pipeline({}) -> {}", join(inputs), to_string(recipe.outputs));
  for (const registry::Step& step : recipe.steps) text += "\n  " + registry::spell_step(step);
  return text;
}

}  // namespace weft
