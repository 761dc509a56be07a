// The table of array functions, and compiled functions.

#include "native/functions.h"

#include "registry/builtin.h"
#include "registry/definition.h"
#include "weft/compile.h"

namespace weft::web {
namespace {

using registry::builtin_functions;

Values kind_names(const std::vector<registry::Kind>& kinds) {
  Values names;
  for (const registry::Kind kind : kinds) names.emplace_back(std::string(to_string(kind)));
  return names;
}

Value describe_functions(Values& /*arguments*/) {
  Values rows;
  for (const registry::Operation& function : builtin_functions()) {
    NamedValues row = describe(function.signature());
    row.emplace_back("path", function.path());
    row.emplace_back("readsValues", !registry::Definition::of(function).is_traceable);
    rows.emplace_back(std::move(row));
  }
  return rows;
}

Value with_field_names(const registry::Signature& signature, Value result) {
  if (signature.fields.empty()) return result;
  NamedValues fields;
  for (const std::string& name : signature.fields) {
    fields.emplace_back(name, list_of(result)[fields.size()]);
  }
  return fields;
}

/// Takes the function's number, its positional and its named arguments, and then the address of
/// the handle given for each parameter that it may assign to.
Value call_function(Values& a) {
  const registry::Operation& function = builtin_functions()[a[0].as<int>()];
  const registry::Signature& signature = function.signature();
  Values bound = signature.bind(function.name(), list_of(a[1]), dict_of(a[2]));
  Value result = function.run(bound);
  auto address = a.begin() + 3;
  for (size_t i = 0; i < bound.size() && address != a.end(); ++i) {
    if (!signature.parameters[i].is_assigned) continue;
    if (!address->empty()) held_at(*address) = bound[i];
    ++address;
  }
  return with_field_names(signature, std::move(result));
}

Value compile_function(Values& a) {
  return handle(
      std::make_shared<CompiledFunction>([function = a[0]](std::span<const Array> arrays) {
        return call_js(function, Values(arrays.begin(), arrays.end())).arrays();
      }));
}

const Natives function_natives{
    {"function.describe", describe_functions},
    {"function.call", call_function},
    {"compiled.new", compile_function},
    {"compiled.call",
     [](Values& a) -> Value { return unwrap<CompiledFunction>(a[0])(a[1].arrays()); }},
};

}  // namespace

NamedValues describe(const registry::Signature& signature) {
  Values parameters;
  for (const registry::Parameter& parameter : signature.parameters) {
    parameters.emplace_back(NamedValues{{"name", parameter.name},
                                        {"kinds", kind_names(parameter.kinds)},
                                        {"optional", parameter.default_value.has_value()},
                                        {"role", static_cast<int>(parameter.role)},
                                        {"assigned", parameter.is_assigned}});
  }
  return {{"parameters", parameters},
          {"result", kind_names(signature.result)},
          {"fields", Values(signature.fields.begin(), signature.fields.end())},
          {"text", to_string(signature)}};
}

}  // namespace weft::web
