#pragma once

// A pipeline's steps, before they have a device.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "registry/definition.h"

namespace weft::registry {

/// A pipeline's values so far. An input's label is its name, and a step's is "#1", "#2" and so on.
using Results = std::map<std::string, Value>;

struct Step {
  std::string label;
  Operation operation;
  /// One for each parameter. Each Ref holds a label, and arrays are constants.
  Values arguments;

  /// The step with its constants, and any layer, on `device`.
  Step on(const Device& device) const;
  /// Adds its result, which is lazy.
  void run(Results& results) const;
};

struct Recipe {
  Signature signature;
  std::vector<Step> steps;
  /// A Ref, or a list of them.
  Value outputs;
  std::optional<Device> device;
  /// Its steps are traceable, and each output is known to be one array.
  bool is_compilable = false;
};

/// How the errors of the step with this label start.
std::string step_place(const std::string& label);
/// `value`, with results in the places of its Refs.
Value resolved(const Value& value, const Results& results);
bool is_traceable(const Step& step);

}  // namespace weft::registry
