// Users' kernels: `map` over the kernel language's values, and raw WGSL.

#include "core/format.h"
#include "custom/front_end.h"
#include "native/bridge.h"
#include "weft/kernel.h"
#include "weft/shader.h"

namespace weft::web {
namespace {

using kernel::Arg;
using kernel::Expr;
using kernel::Var;

/// The stack of JavaScript's error has the line.
kernel::Place js_place() { return {"JavaScript", 0}; }

Value expr_handle(const Expr& value) { return handle(std::make_shared<Expr>(value)); }

Arg arg_of(const Value& value) {
  if (value.get_if<registry::Object>() != nullptr) return {unwrap<Expr>(value), js_place()};
  if (value.get_if<Array>() != nullptr) {
    fail<TypeError>("map: its function cannot use an array. Pass the array to map as an argument.");
  }
  return {value.as<Scalar>(), js_place()};
}

kernel::Args args_of(const Value& values) {
  kernel::Args args;
  for (const Value& value : list_of(values)) args.push_back(arg_of(value));
  return args;
}

Value map_arrays(Values& a) {
  const auto function = [&](const std::vector<Expr>& elements) {
    Values arguments;
    for (const Expr& element : elements) arguments.push_back(expr_handle(element));
    return args_of(call_js(a[0], arguments));
  };
  const std::vector<Array> arrays = a[1].arrays();
  return map(ScalarFunction(function), std::span(arrays));
}

Value describe_kernel_functions(Values& /*arguments*/) {
  NamedValues arities;
  for (const auto& [name, arity] : kernel::functions()) arities.emplace_back(name, arity);
  return arities;
}

Value new_var(Values& a) {
  return handle(a[1].empty() ? std::make_shared<Var>(arg_of(a[0]))
                             : std::make_shared<Var>(a[1].as<DType>(), arg_of(a[0])));
}

Value control(Values& a) {
  const auto word = a[0].as<std::string>();
  if (word == "loop") return expr_handle(begin_loop(arg_of(a[1]), arg_of(a[2]), arg_of(a[3])));
  if (word == "when") begin_when(arg_of(a[1]));
  if (word == "otherwise") begin_otherwise(js_place());
  if (word == "forever") begin_endless_loop(js_place());
  if (word == "break") break_loop(js_place());
  if (word == "continue") continue_loop(js_place());
  if (word == "end") end_block(js_place());
  if (word == "set") unwrap<Var>(a[1]).set(arg_of(a[2]));
  return {};
}

Shape shape_or_default(const Value& sizes) { return sizes.empty() ? Shape() : sizes.as<Shape>(); }

/// Takes the shader, its arguments, the grid, the groups, and each output's shape, type and
/// zeroing.
Value call_shader(Values& a) {
  kernel::Arguments arguments;
  for (const Value& value : list_of(a[1])) {
    arguments.push_back(value.get_if<Array>() != nullptr ? kernel::Argument(value.array())
                                                         : kernel::Argument(value.as<Scalar>()));
  }
  kernel::Launch launch{.grid = shape_or_default(a[2]), .groups = shape_or_default(a[3])};
  for (const Value& output : list_of(a[4])) {
    const Values& fields = list_of(output);
    launch.outputs.push_back(
        {fields[0].as<Shape>(), fields[1].as<std::optional<DType>>(), fields[2].as<bool>()});
  }
  return unwrap<Shader>(a[0]).with(std::move(launch)).call(arguments);
}

Value new_shader(Values& a) {
  const auto shader = std::make_shared<Shader>(
      Shader::wgsl(a[0].as<std::string>(), {a[1].as<std::string>(), a[2].as<std::string>()}));
  return Values{handle(shader), shader->name(), shader->signature()};
}

const Natives kernel_natives{
    {"kernel.map", map_arrays},
    {"kernel.describe", describe_kernel_functions},
    {"kernel.call",
     [](Values& a) {
       return expr_handle(kernel::detail::call(a[0].as<std::string>(), args_of(a[1])));
     }},
    {"kernel.cast", [](Values& a) { return expr_handle(cast(arg_of(a[0]), a[1].as<DType>())); }},
    {"kernel.bitcast",
     [](Values& a) { return expr_handle(bitcast(arg_of(a[0]), a[1].as<DType>())); }},
    {"kernel.dtype", [](Values& a) -> Value { return unwrap<Expr>(a[0]).dtype(); }},
    {"kernel.var", new_var},
    {"kernel.get", [](Values& a) { return expr_handle(unwrap<Var>(a[0]).get(js_place())); }},
    {"kernel.control", control},
    {"shader.new", new_shader},
    {"shader.call", call_shader},
};

}  // namespace
}  // namespace weft::web
