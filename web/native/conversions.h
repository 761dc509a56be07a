#pragma once

// Conversions that modules, gradients and optimizers share.

#include <vector>

#include "native/bridge.h"
#include "weft/nn/module.h"

namespace weft::web {

/// A native for a function that gives nothing.
template <void (*function)(Values&)>
Value acting(Values& arguments) {
  function(arguments);
  return {};
}

inline nn::Named<Array> named_arrays(const Value& dict) {
  nn::Named<Array> arrays;
  for (const auto& [name, array] : dict_of(dict)) arrays.emplace_back(name, array.array());
  return arrays;
}

/// A null stands for a gradient that is left out.
inline std::vector<Array> arrays_with_gaps(const Value& list) {
  std::vector<Array> arrays;
  for (const Value& item : list_of(list)) arrays.push_back(item.as<Array>());
  return arrays;
}

inline std::vector<Variable> variables_in(const Value& list) {
  std::vector<Variable> variables;
  for (const Value& item : list_of(list)) variables.push_back(unwrap<Variable>(item));
  return variables;
}

}  // namespace weft::web
