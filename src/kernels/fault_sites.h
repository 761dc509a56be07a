#pragma once

// A user's kernel reports a stray index as two numbers, a table and a site in it. The words are
// kept here, because the report may be read long after the kernel is gone.

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/job.h"

namespace weft::kernels {

/// One check of an index.
struct FaultSite {
  std::string place;  ///< "kernel saxpy: main.cpp:12"
  std::string what;   ///< "axis 1 of x"
  /// What the index must be: below the fault's bound, a multiple of it, or an i32 in a loop.
  enum class Rule : uint8_t { below, aligned, countable } rule = Rule::below;
};

/// Keeps the table among those most recently given, and gives its number, which depends on its
/// contents alone.
uint32_t remember_sites(const std::vector<FaultSite>& sites);

/// The message for a Fault::custom.
std::string describe_custom(const Fault& fault);

}  // namespace weft::kernels
