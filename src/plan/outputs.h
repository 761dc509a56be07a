#pragma once

// What has to be stored for the nodes that a user asks for. The engine's lock must be held.

#include <span>
#include <vector>

#include "graph/node.h"

namespace weft::plan {

/// Raises if the node is symbolic.
void require_values(const graph::Node& node);

/// Makes a view read straight from the node under its chain of views. False if no one layout does
/// that, so that the view has to be copied.
bool shorten_view(graph::Node& node);

/// What must be stored for `outputs` to be ready. A view stays a view, of a stored node.
std::vector<graph::NodePtr> nodes_to_store(std::span<const graph::NodePtr> outputs);

graph::NodePtr copy_of(const graph::NodePtr& node);
/// `node` if its elements will lie in row-major order, else a copy of it.
graph::NodePtr dense_form(const graph::NodePtr& node);

}  // namespace weft::plan
