#pragma once

// What is inside an operation, and the helpers that this folder shares.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/registry/operation.h"

namespace weft::registry {

struct Definition {
  using Body = Operation::Body;

  static const Definition& of(const Operation& operation) { return *operation.definition_; }
  static Operation make(Definition definition) { return Operation(std::move(definition)); }

  std::string name = "function";
  std::string path = {};
  Object origin = {};
  Signature signature;
  Body body;
  /// It reads no values and no changing state of the host, so one trace stands for all its calls.
  bool is_traceable = false;
  /// For a layer: builds it on a device, and gives a body that reads only the first argument. It
  /// puts the weights among the arguments, so that building again gives the same layer.
  std::function<Body(Values& arguments, const Device& device)> instantiate = {};
};

/// Makes `value` one of the parameter's kinds, or raises TypeError. A Ref counts as arrays.
void conform(std::string_view operation, const Parameter& parameter, Value& value);
bool accepts(const Parameter& parameter, Kind kind);

/// Moves the bound arguments' arrays to `device`, and gives it to a parameter of that name.
void place(const Signature& signature, Values& arguments, const Device& device);
/// `run`, which raises ValueError if the operation assigns to an argument.
Value run_without_assigning(const Operation& operation, Values arguments);

/// Runs `work`, and starts its errors with "`place`: " unless they start with it already.
void naming_errors(std::string_view place, const std::function<void()>& work);

/// `value`, with `function` applied to all that is in its lists and dicts.
Value map_leaves(const Value& value, const std::function<Value(const Value&)>& function);
void visit_leaves(const Value& value, const std::function<void(const Value&)>& function);
std::vector<Array> arrays_within(const Value& value);

/// "Did you mean a, b or c? ", or nothing if none of `names` is near.
std::string suggest(std::string_view wrong, const std::vector<std::string>& names);

}  // namespace weft::registry
