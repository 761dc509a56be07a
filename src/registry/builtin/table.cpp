#include "registry/builtin/table.h"

#include <algorithm>

#include "core/format.h"
#include "registry/builtin.h"
#include "registry/definition.h"

namespace weft::registry {

void Table::begin_module(std::string_view module, bool is_flat) {
  module_ = module;
  is_flat_ = is_flat;
}

void Table::add(std::string_view name, std::string_view signature, size_t parameters,
                Erased function, Value (*unpack)(Erased, Values&)) {
  Definition row{
      .path = std::string(module_).append(name),
      .signature = Signature::parse(signature),
      .body = [function, unpack](Values& arguments) { return unpack(function, arguments); },
      .is_traceable = true};
  const bool is_taken = std::ranges::count(operations_, name, &Operation::name) > 0;
  row.name = is_flat_ && !is_taken ? std::string(name) : row.path;
  if (row.signature.result.empty()) row.signature.result = {Kind::array};
  if (row.signature.parameters.size() != parameters) {
    fail<Error>("{}: its row's signature and function disagree. This is a bug in Weft.", name);
  }
  operations_.push_back(Definition::make(std::move(row)));
}

void Table::untraceable() {
  Definition row = Definition::of(operations_.back());
  row.is_traceable = false;
  operations_.back() = Definition::make(std::move(row));
}

std::vector<Operation> Table::finish() { return std::move(operations_); }

std::span<const Operation> builtin_functions() {
  static const auto* const functions = [] {
    Table table;
    for (const auto add : {add_elementwise, add_creation, add_types, add_manipulation,
                           add_statistics, add_linalg, add_indexing, add_searching}) {
      add(table);
    }
    table.begin_module("random.", false);
    add_random(table);
    table.begin_module("nn.functional.", true);
    add_nn_functions(table);
    add_nn_spatial(table);
    return new std::vector(table.finish());
  }();
  return *functions;
}

Operand operand_beside(const Value& value, const Operand& neighbour) {
  const auto* list = value.get_if<Values>();
  if (list == nullptr) return value.as<Operand>();
  const Array* array = neighbour.array();
  const Device device = array != nullptr ? array->device() : Device();
  if (std::ranges::all_of(*list, &Value::get_if<int64_t>)) {
    return asarray(value.as<std::vector<int64_t>>(), device);
  }
  const auto numbers = value.as<std::vector<double>>();
  if (array != nullptr && array->dtype() == f64) return asarray(numbers, device);
  return asarray(std::vector<float>(numbers.begin(), numbers.end()), device);
}

size_t choose(std::string_view parameter, std::string_view name,
              const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, name);
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  fail<ValueError>("{} '{}' is unknown. Use one of: {}.", parameter, name, join(choices));
}

}  // namespace weft::registry
