#include <algorithm>
#include <set>

#include "core/format.h"
#include "ops/trace.h"
#include "registry/recipe.h"
#include "weft/interop/dlpack.h"
#include "weft/ops/creation.h"
#include "weft/pipeline.h"

namespace weft {
namespace registry {
namespace {

std::set<std::string> references_in(const Value& value) {
  std::set<std::string> names;
  visit_leaves(value, [&](const Value& leaf) {
    if (const auto* reference = leaf.get_if<Ref>()) names.insert(reference->name);
  });
  return names;
}

/// Whether the previous result goes in front of these arguments.
bool takes_previous(const Signature& signature, const Values& positional,
                    const NamedValues& named) {
  if (signature.parameters.empty()) return false;
  if (references_in(Values{positional, named}).contains(previous.name)) return false;
  const Parameter& first = signature.parameters.front();
  if (std::ranges::count(named, first.name, &NamedValues::value_type::first) > 0) return false;
  return accepts(first, Kind::array) || (accepts(first, Kind::arrays) && positional.empty());
}

/// Arrays of the same shapes and types that take no memory.
Value blanks_like(const Value& value, const Device& device) {
  return map_leaves(value, [&](const Value& leaf) {
    return leaf.get_if<Array>() ? Value(zeros_like(leaf.array(), {}, device)) : leaf;
  });
}

Value picked(const Value& results, int64_t position) {
  const auto* list = results.get_if<Values>();
  if (list == nullptr) fail<TypeError>("{} is not several results.", to_string(results));
  const auto count = static_cast<int64_t>(list->size());
  if (position < -count || position >= count) {
    fail<IndexError>("there are {} results, and none at {}.", count, position);
  }
  return (*list)[static_cast<size_t>((position + count) % count)];
}

Operation pick_operation(const Signature& source) {
  const Operation pick("results, position: int", picked);
  Definition definition = Definition::of(pick);
  definition.name = "pick";
  definition.is_traceable = true;
  if (source.result == std::vector{Kind::arrays}) definition.signature.result = {Kind::array};
  return Definition::make(std::move(definition));
}

}  // namespace
}  // namespace registry

struct PipelineBuilder::State {
  using Value = registry::Value;
  using Step = registry::Step;

  void add_name(const std::string& name, const std::string& label) {
    if (name.empty() || name.starts_with('#') || !labels.emplace(name, label).second) {
      fail<ValueError>("Pipeline: the name '{}' is taken or not allowed. Choose another.", name);
    }
  }

  void add_input(const std::string& name) {
    add_name(name, name);
    using enum registry::Kind;
    recipe.signature.parameters.push_back({name, {array, real, arrays}});
    if (current.empty()) current = name;
  }

  /// The label of the previous result.
  const std::string& latest() {
    if (current.empty()) {
      add_input("x");
      examples.reset();
    }
    return current;
  }

  std::string label_of(const std::string& name) {
    const std::string& previous = latest();
    if (name.empty()) return previous;
    if (const auto found = labels.find(name); found != labels.end()) return found->second;
    std::vector<std::string> names;
    names.reserve(labels.size());
    for (const auto& [known, label] : labels) names.push_back(known);
    fail<ValueError>("no input or kept result is named '{}'. There are: {}.", name, join(names));
  }

  /// Null for an input.
  const Step* step_labelled(const std::string& label) const {
    const auto found = std::ranges::find(recipe.steps, label, &Step::label);
    return found == recipe.steps.end() ? nullptr : &*found;
  }

  /// With labels for names, and with constants that later writes to shared memory do not reach.
  Value fixed(const Value& argument) {
    return registry::map_leaves(argument, [&](const Value& leaf) -> Value {
      if (const auto* name = leaf.get_if<registry::Ref>())
        return registry::Ref{label_of(name->name)};
      if (leaf.get_if<Array>() == nullptr) return leaf;
      Array constant = dlpack::unshared(leaf.array());
      eval(constant);
      return constant;
    });
  }

  /// Where a step is tried, and where a layer's first weights are drawn.
  Device home_of(const Step& step) const {
    if (recipe.device) return *recipe.device;
    const std::vector<Array> constants = registry::arrays_within(step.arguments);
    return constants.empty() ? Device() : constants.front().device();
  }

  /// Builds a layer once, which checks its settings, and fixes its weights for every device.
  void settle_weights(Step& step) const {
    if (!registry::Definition::of(step.operation).instantiate) return;
    const ops::Untraced untraced;
    const Value input = step.arguments.front();
    step.arguments = step.on(home_of(step)).arguments;
    step.arguments.front() = input;
  }

  /// Builds the step's graph on blanks, which checks shapes and types, and runs nothing. The shapes
  /// after a step that may read values are unknown.
  void rehearse(Step step) {
    if (!registry::is_traceable(step)) examples.reset();
    if (!examples) return;
    const Device device = home_of(step);
    for (Value& argument : step.arguments) argument = registry::blanks_like(argument, device);
    registry::Results results;
    for (const std::string& label : registry::references_in(step.arguments)) {
      results.emplace(label, registry::blanks_like(examples->at(label), device));
    }
    step.on(device).run(results);
    examples->emplace(step.label, results.at(step.label));
  }

  void require_all_used(const Value& outputs) const {
    std::set<std::string> used = registry::references_in(outputs);
    for (const auto& [name, label] : labels) used.insert(label);
    for (const Step& step : recipe.steps) used.merge(registry::references_in(step.arguments));
    for (const Step& step : recipe.steps) {
      if (used.contains(step.label)) continue;
      fail<ValueError>("{}: {}: its result is never used. Pass it on as `previous`, or keep it.",
                       registry::step_place(step.label), step.operation.name());
    }
  }

  bool is_one_array(const std::string& label) const {
    const Step* step = step_labelled(label);
    return step == nullptr ||
           step->operation.signature().result == std::vector{registry::Kind::array};
  }

  std::string next_label() const { return weft::format("#{}", recipe.steps.size() + 1); }

  registry::Recipe recipe;
  std::map<std::string, std::string> labels;  ///< Of the inputs and the kept results, by name.
  std::string current;
  std::optional<registry::Results> examples = registry::Results();
};

PipelineBuilder::PipelineBuilder(const std::optional<Device>& device)
    : state_(std::make_unique<State>()) {
  state_->recipe.device = device;
}

PipelineBuilder::PipelineBuilder(const PipelineBuilder& other)
    : state_(std::make_unique<State>(*other.state_)) {}

PipelineBuilder& PipelineBuilder::operator=(const PipelineBuilder& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

PipelineBuilder::~PipelineBuilder() = default;

PipelineBuilder& PipelineBuilder::input(const std::string& name, const std::optional<Shape>& shape,
                                        DType dtype) {
  if (!state_->recipe.steps.empty()) {
    fail<ValueError>("Pipeline: the input '{}' comes after a step. Declare inputs first.", name);
  }
  const std::optional<Device>& device = state_->recipe.device;
  const Array example = shape ? zeros(*shape, dtype, device ? *device : Device()) : Array();
  state_->add_input(name);
  if (!shape) state_->examples.reset();
  if (state_->examples) state_->examples->emplace(name, example);
  return *this;
}

PipelineBuilder& PipelineBuilder::step(std::string_view name, registry::Values positional,
                                       registry::NamedValues named) {
  std::optional<registry::Operation> operation;
  registry::naming_errors(registry::step_place(state_->next_label()),
                          [&] { operation = registry::get(name); });
  return step(operation.value(), std::move(positional), std::move(named));
}

PipelineBuilder& PipelineBuilder::step(const registry::Operation& operation,
                                       registry::Values positional, registry::NamedValues named) {
  state_->latest();
  if (registry::takes_previous(operation.signature(), positional, named)) {
    positional.insert(positional.begin(), registry::previous);
  }
  registry::Step step{state_->next_label(), operation, {}};
  registry::naming_errors(registry::step_place(step.label), [&] {
    step.arguments = operation.signature().bind(operation.name(), positional, named);
    registry::naming_errors(operation.name(), [&] {
      for (registry::Value& argument : step.arguments) argument = state_->fixed(argument);
    });
  });
  state_->settle_weights(step);
  state_->rehearse(step);
  state_->current = step.label;
  state_->recipe.steps.push_back(std::move(step));
  return *this;
}

PipelineBuilder& PipelineBuilder::pick(const registry::Value& which) {
  const registry::Step* source = state_->step_labelled(state_->latest());
  const registry::Signature signature =
      source ? source->operation.signature() : registry::Signature();
  const auto* name = which.get_if<std::string>();
  if (name == nullptr) return step(registry::pick_operation(signature), {which});
  const auto field = std::ranges::find(signature.fields, *name);
  if (field == signature.fields.end()) {
    fail<ValueError>("{}: pick: no result is named '{}'. Give a position, or one of ({}).",
                     registry::step_place(state_->next_label()), *name, join(signature.fields));
  }
  return pick(field - signature.fields.begin());
}

PipelineBuilder& PipelineBuilder::keep(const std::string& name) {
  state_->add_name(name, state_->latest());
  return *this;
}

PipelineBuilder& PipelineBuilder::resume(const std::string& name) {
  registry::naming_errors("Pipeline", [&] { state_->current = state_->label_of(name); });
  return *this;
}

registry::NamedValues PipelineBuilder::last_arguments() const {
  registry::NamedValues arguments;
  if (state_->recipe.steps.empty()) return arguments;
  const registry::Step& last = state_->recipe.steps.back();
  for (const registry::Parameter& parameter : last.operation.signature().parameters) {
    arguments.emplace_back(parameter.name, last.arguments[arguments.size()]);
  }
  return arguments;
}

Pipeline PipelineBuilder::build(const std::vector<std::string>& outputs) const {
  if (state_->recipe.steps.empty()) fail<ValueError>("Pipeline: it has no steps. Add one first.");
  registry::Recipe recipe = state_->recipe;
  recipe.is_compilable = std::ranges::all_of(recipe.steps, registry::is_traceable);
  registry::Values references;
  for (const std::string& name : outputs.empty() ? std::vector{registry::previous.name} : outputs) {
    std::string label;
    registry::naming_errors("Pipeline", [&] { label = state_->label_of(name); });
    recipe.is_compilable &= state_->is_one_array(label);
    references.emplace_back(registry::Ref{label});
  }
  recipe.outputs = references.size() == 1 ? references.front() : registry::Value(references);
  state_->require_all_used(recipe.outputs);
  if (const auto* last = recipe.outputs.get_if<registry::Ref>()) {
    if (const registry::Step* step = state_->step_labelled(last->name)) {
      recipe.signature.result = step->operation.signature().result;
      recipe.signature.fields = step->operation.signature().fields;
    }
  }
  return Pipeline(std::move(recipe));
}

}  // namespace weft
