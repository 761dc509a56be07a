// Variables, modules and layers.

#include <algorithm>

#include "core/format.h"
#include "native/conversions.h"
#include "native/functions.h"
#include "nn/modules/kinds.h"
#include "registry/builtin/settings.h"
#include "weft/nn/transformer.h"

namespace weft::web {
namespace {

using nn::Module;

Module& module_of(const Value& value) { return unwrap<Module>(value); }
Value module_handle(nn::ModulePtr module) { return handle(std::move(module)); }
Value variable_handle(const Variable& variable) {
  return handle(std::make_shared<Variable>(variable));
}

registry::Signature constructor_of(const nn::LayerKind& kind) {
  auto signature =
      registry::Signature::parse("*, device: Device | None = None, dtype: DType | None = None");
  for (const auto& [name, usual] : kind.defaults) {
    registry::Parameter parameter{name};
    if (usual != nn::required) {
      parameter.default_value = registry::value_of(usual);
      parameter.kinds = registry::kinds_like(*parameter.default_value);
    }
    // In PyTorch its position is that of return_indices, which these layers lack.
    if (name == "ceil_mode" && kind.name.starts_with("MaxPool")) {
      parameter.role = registry::Parameter::Role::keyword_only;
    }
    signature.parameters.insert(signature.parameters.end() - 2, std::move(parameter));
  }
  return signature;
}

Value describe_layers(Values& /*arguments*/) {
  Values rows;
  for (const nn::LayerKind& kind : nn::all_kinds()) {
    NamedValues row = describe(constructor_of(kind));
    row.emplace_back("path", std::string(kind.name));
    rows.emplace_back(std::move(row));
  }
  return rows;
}

/// Takes the layer's name, and its positional and named arguments.
Value make_layer(Values& a) {
  const auto name = a[0].as<std::string>();
  const nn::LayerKind& kind = *std::ranges::find(nn::all_kinds(), name, &nn::LayerKind::name);
  const Values bound = constructor_of(kind).bind(name, list_of(a[1]), dict_of(a[2]));
  nn::Settings settings;
  for (const auto& [setting, usual] : kind.defaults) {
    settings.emplace_back(setting, registry::setting_of(bound[settings.size()]));
  }
  const nn::Placement placement{bound[settings.size()].as<Device>(),
                                bound.back().as<std::optional<DType>>().value_or(f32)};
  return module_handle(nn::share(nn::Layer(name, settings, placement)));
}

/// Gives what the name is, and its value: a setting, a variable's array, or a module and its kind.
Value find_member(Values& a) {
  const Module& module = module_of(a[0]);
  const auto name = a[1].as<std::string>();
  if (const Module::Member* member = module.find(name)) {
    if (!member->module) return Values{"variable", member->variable.get()};
    return Values{"module", module_handle(member->module), member->module->kind()};
  }
  if (std::ranges::count(module.settings(), name, &nn::Settings::value_type::first) == 0) return {};
  return Values{"setting", registry::value_of(module.setting(name))};
}

Value named_variables(const nn::Named<Variable>& variables) {
  Values pairs;
  for (const auto& [name, variable] : variables) {
    pairs.emplace_back(Values{name, variable_handle(variable)});
  }
  return pairs;
}

Value child_names(Values& a) {
  Values names;
  for (const Module::Member& member : module_of(a[0]).members()) {
    if (member.module) names.emplace_back(member.name);
  }
  return names;
}

Value load_state(Values& a) {
  const nn::Named<Array> state = named_arrays(a[1]);
  const auto [missing, unexpected] = module_of(a[0]).load_state_dict(state, a[2].as<bool>());
  return NamedValues{{"missing_keys", Values(missing.begin(), missing.end())},
                     {"unexpected_keys", Values(unexpected.begin(), unexpected.end())}};
}

nn::AttentionMasks masks_of(const Value& masks) {
  const Values& m = list_of(masks);
  return {m[0].as<Array>(), m[1].as<Array>(), m[2].as<bool>()};
}

/// Takes the layer, query, key, value, the masks, whether to give weights, and whether averaged.
Value attend(Values& a) {
  using enum nn::AttentionWeights;
  const auto weights = !a[5].as<bool>() ? none : a[6].as<bool>() ? averaged : by_head;
  const auto [output, scores] = nn::multi_head_attention(
      module_of(a[0]), a[1].array(), a[2].array(), a[3].array(), masks_of(a[4]), weights);
  return Values{output, scores};
}

Value run_block(Values& a) {
  const Module& block = module_of(a[0]);
  return nn::transformer_block(block, a[1].array(), [&](const Array& x) {
    return nn::multi_head_attention(*block.child("self_attn"), x, x, x, masks_of(a[2]),
                                    nn::AttentionWeights::none)
        .output;
  });
}

const nn::Layer& layer_of(const Value& value) {
  if (const auto* layer = dynamic_cast<const nn::Layer*>(&module_of(value))) return *layer;
  fail<TypeError>("{} is not one of Weft's own layers.", module_of(value).kind());
}

void set_variable(Values& a) { unwrap<Variable>(a[0]).set(a[1].array()); }
void set_member(Values& a) { module_of(a[0]).set(a[1].as<std::string>(), a[2].array()); }
void remove_member(Values& a) { module_of(a[0]).remove(a[1].as<std::string>()); }
void set_mode(Values& a) { module_of(a[0]).train(a[1].as<bool>()); }
void convert_floats(Values& a) { module_of(a[0]).to(a[1].as<DType>()); }
void reset_layer(Values& a) { layer_of(a[0]).reset_parameters(); }

void set_setting(Values& a) {
  module_of(a[0]).set_setting(a[1].as<std::string>(), registry::setting_of(a[2]));
}
void add_module(Values& a) {
  module_of(a[0]).register_module(a[1].as<std::string>(), unwrap_shared<Module>(a[2]));
}
void add_parameter(Values& a) {
  module_of(a[0]).register_parameter(a[1].as<std::string>(), unwrap<Variable>(a[2]));
}
void add_buffer(Values& a) {
  module_of(a[0]).register_buffer(a[1].as<std::string>(), a[2].array(), a[3].as<bool>());
}

const Natives module_natives{
    {"variable.new", [](Values& a) { return variable_handle(Variable(a[0].array())); }},
    {"variable.get", [](Values& a) -> Value { return unwrap<Variable>(a[0]).get(); }},
    {"variable.set", acting<set_variable>},

    {"module.new",
     [](Values& a) { return module_handle(std::make_shared<Module>(a[0].as<std::string>())); }},
    {"module.forward", [](Values& a) -> Value { return module_of(a[0]).forward(a[1].array()); }},
    {"module.find", find_member},
    {"module.set", acting<set_member>},
    {"module.set_setting", acting<set_setting>},
    {"module.remove", acting<remove_member>},
    {"module.add_module", acting<add_module>},
    {"module.add_parameter", acting<add_parameter>},
    {"module.add_buffer", acting<add_buffer>},
    {"module.child_names", child_names},
    {"module.parameters",
     [](Values& a) { return named_variables(module_of(a[0]).named_parameters()); }},
    {"module.buffers", [](Values& a) { return named_variables(module_of(a[0]).named_buffers()); }},
    {"module.parameter_count",
     [](Values& a) -> Value { return module_of(a[0]).parameter_count(); }},
    {"module.state_dict", [](Values& a) -> Value { return module_of(a[0]).state_dict(); }},
    {"module.load_state_dict", load_state},
    {"module.training", [](Values& a) -> Value { return module_of(a[0]).training(); }},
    {"module.train", acting<set_mode>},
    {"module.to_dtype", acting<convert_floats>},
    {"module.text", [](Values& a) -> Value { return nn::to_string(module_of(a[0])); }},

    {"layer.describe", describe_layers},
    {"layer.new", make_layer},
    {"layer.clone", [](Values& a) { return module_handle(nn::share(layer_of(a[0]).clone())); }},
    {"layer.reset", acting<reset_layer>},
    {"layer.attend", attend},
    {"layer.block", run_block},
};

}  // namespace
}  // namespace weft::web
