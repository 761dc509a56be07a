#pragma once

#include <string>
#include <vector>

#include "diagnostics/testing/runner.h"

namespace weft::testing {

struct CaseGroup {
  std::string name;
  std::vector<Case> cases;
};

/// The cases of `selftest`: every kernel, and each path through it that depends on the driver.
std::vector<CaseGroup> quick_groups();

}  // namespace weft::testing
