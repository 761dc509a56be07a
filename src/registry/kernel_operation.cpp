// A user's kernel as an operation.

#include "core/format.h"
#include "registry/definition.h"
#include "weft/kernel.h"

namespace weft::registry {
namespace {

std::vector<Kind> kinds_for(kernel::Role role) {
  if (role == kernel::Role::constant) return {Kind::real, Kind::dtype, Kind::text};
  if (role == kernel::Role::value) return {Kind::array, Kind::real};
  return {Kind::array};
}

Signature kernel_signature(const Kernel& kernel) {
  Signature signature;
  int results = 0;
  for (const auto& [name, role, dtype] : kernel.parameters()) {
    results += role == kernel::Role::out || role == kernel::Role::in_out ? 1 : 0;
    if (role == kernel::Role::out) continue;
    const std::string numbered = weft::format("x{}", signature.parameters.size() + 1);
    signature.parameters.push_back({name.empty() ? numbered : name, kinds_for(role)});
  }
  signature.result = {results == 1 ? Kind::array : Kind::arrays};
  return signature;
}

kernel::Argument kernel_argument(const Value& value) {
  if (const auto* array = value.get_if<Array>()) return *array;
  if (const auto* dtype = value.get_if<DType>()) return *dtype;
  if (const auto* text = value.get_if<std::string>()) return *text;
  return value.as<Scalar>();
}

Value call_kernel(const Kernel& kernel, const Values& values) {
  kernel::Arguments arguments;
  for (const Value& value : values) arguments.push_back(kernel_argument(value));
  const std::vector<Array> results = kernel.call(arguments);
  return results.size() == 1 ? Value(results.front()) : Value(results);
}

}  // namespace

Operation::Operation(const Kernel& kernel)
    : Operation(Definition{.name = kernel.name(),
                           .signature = kernel_signature(kernel),
                           .body = [kernel](Values& values) { return call_kernel(kernel, values); },
                           .is_traceable = true}) {}

}  // namespace weft::registry
