#pragma once

// The cases of `weft bench`, and how they are timed.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/array.h"

namespace weft::bench {

using Inputs = std::vector<Array>;

struct Case {
  std::string_view name;
  Inputs (*make_inputs)(const Device& device);
  Array (*run)(const Inputs& inputs);
  /// Arithmetic in one call. Null for a case that memory limits: its rate counts the bytes of the
  /// inputs and the output.
  double (*operations)(const Inputs& inputs) = nullptr;
};

/// The cases with these names, or in these groups ("matmul" for "matmul_f16"). All for no names.
std::vector<Case> select_cases(std::span<const std::string> names);

struct Result {
  std::string_view name;
  double rate = 0;
  std::string_view unit;
  double seconds = 0;             ///< The median time of a call, on a device under load.
  double first_call_seconds = 0;  ///< From cold, compiling included.
  uint64_t dispatches = 0;
  std::vector<std::pair<DType, Shape>> inputs;
};

Result measure(const Case& one, const Device& device);

}  // namespace weft::bench
