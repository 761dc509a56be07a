#pragma once

#include <utility>
#include <vector>

#include "weft/compile.h"

namespace weft::nn {

using Assignments = std::vector<std::pair<Variable, Array>>;

/// Queues the values, then sets the variables: a failure sets none, and no variable keeps a graph
/// of pending work, to be fused into each of its readers.
void store(const Assignments& assignments);
inline void store(const Variable& variable, const Array& value) { store({{variable, value}}); }

}  // namespace weft::nn
