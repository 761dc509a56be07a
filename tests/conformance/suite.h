#pragma once

// What every file of the conformance suite uses. See tests/support/table.h for how to run a part.

#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "core/format.h"
#include "diagnostics/cases/cases.h"
#include "support/table.h"
#include "weft/nn/functional.h"

namespace weft::testing {

/// A function of one array, and the same function of a host tensor.
struct Formula {
  template <class Generic>
  Formula(std::string text, Generic generic) : Formula(std::move(text), generic, generic) {}
  Formula(std::string text, Array (*on_device)(const Array&), Tensor (*on_host)(const Tensor&))
      : name(std::move(text)), function(on_device), truth(on_host) {}

  std::string name;
  Array (*function)(const Array&);
  Tensor (*truth)(const Tensor&);
};

}  // namespace weft::testing
