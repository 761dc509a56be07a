// Each of Weft's layers as an operation: (input, the layer's settings, *, weights, dtype).

#include <algorithm>
#include <type_traits>

#include "core/format.h"
#include "nn/modules/kinds.h"
#include "registry/builtin.h"
#include "registry/builtin/settings.h"
#include "registry/definition.h"

namespace weft::registry {
namespace {

/// The first setting and those without a default may be given by position.
Signature layer_signature(const nn::LayerKind& kind) {
  Signature signature = Signature::parse(
      "input: Array, *, weights: dict | None = None, dtype: DType | None = None -> Array");
  for (const auto& [name, usual] : kind.defaults) {
    Parameter parameter{name};
    if (usual != nn::required) {
      parameter.default_value = value_of(usual);
      parameter.kinds = kinds_like(*parameter.default_value);
      if (name != kind.defaults.front().first) parameter.role = Parameter::Role::keyword_only;
    }
    signature.parameters.insert(signature.parameters.end() - 2, std::move(parameter));
  }
  return signature;
}

nn::Named<Array> state_in(const Value& weights) {
  nn::Named<Array> state;
  if (const auto* dict = weights.get_if<NamedValues>()) {
    for (const auto& [name, array] : *dict) state.emplace_back(name, array.array());
  }
  return state;
}

DType float_type_of(const nn::Named<Array>& state) {
  for (const auto& [name, array] : state) {
    if (is_floating(array.dtype())) return array.dtype();
  }
  return f32;
}

Operation::Body build_layer(const nn::LayerKind& kind, Values& arguments, const Device& device) {
  nn::Settings settings;
  for (const auto& [name, usual] : kind.defaults) {
    settings.emplace_back(name, setting_of(arguments[settings.size() + 1]));
  }
  Value& weights = arguments[settings.size() + 1];
  const nn::Named<Array> state = state_in(weights);
  const DType dtype = arguments.back().as<std::optional<DType>>().value_or(float_type_of(state));

  const auto layer = nn::share(nn::Layer(kind.name, settings, {device, dtype}));
  layer->eval();
  if (!weights.empty()) layer->load_state_dict(state);
  if (const nn::Named<Array> held = layer->state_dict(); !held.empty()) weights = held;
  return [layer](Values& inputs) -> Value { return layer->forward(inputs.front().array()); };
}

Operation layer_operation(const nn::LayerKind& kind) {
  const auto instantiate = [&kind](Values& arguments, const Device& device) {
    return build_layer(kind, arguments, device);
  };
  const auto build_and_run = [instantiate](Values& arguments) {
    return instantiate(arguments, arguments.front().array().device())(arguments);
  };
  return Definition::make({.name = std::string(kind.name),
                           .path = "nn." + std::string(kind.name),
                           .signature = layer_signature(kind),
                           .body = build_and_run,
                           .is_traceable = true,
                           .instantiate = instantiate});
}

}  // namespace

std::span<const Operation> builtin_layers() {
  static const auto* const layers = [] {
    auto* operations = new std::vector<Operation>;
    for (const nn::LayerKind& kind : nn::all_kinds()) operations->push_back(layer_operation(kind));
    return operations;
  }();
  return *layers;
}

}  // namespace weft::registry
