#pragma once

#include "export/program.h"

namespace weft::exported {

struct Traced {
  Graph graph;
  std::vector<Array> weights;  ///< By the numbers in the graph's nodes.
};

/// Runs `function` on placeholders like `inputs`, and copies the graph below its results.
Traced trace_graph(const CompiledFunction::Function& function, std::span<const Array> inputs);

}  // namespace weft::exported
