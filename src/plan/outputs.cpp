#include "plan/outputs.h"

#include "core/format.h"

namespace weft::plan {

void require_values(const graph::Node& node) {
  if (!node.symbolic) return;
  fail<ValueError>(
      "compile: an array of shape {} depends on the inputs of a compiled function, so it has no "
      "values to read or to take a shape from, and cannot be kept. Return it from the function, or "
      "keep it in a Variable.",
      node.shape);
}

bool shorten_view(graph::Node& node) {
  graph::Layout& layout = std::get<graph::View>(node.primitive).layout;
  while (const auto* inner = std::get_if<graph::View>(&node.inputs[0]->primitive)) {
    const auto composed = graph::compose(node.shape, layout, node.inputs[0]->shape, inner->layout);
    if (!composed.layout) return false;
    layout = *composed.layout;
    node.inputs[0] = graph::NodePtr(node.inputs[0]->inputs[0]);
  }
  return true;
}

std::vector<graph::NodePtr> nodes_to_store(std::span<const graph::NodePtr> outputs) {
  std::vector<graph::NodePtr> nodes;
  for (const graph::NodePtr& output : outputs) {
    const bool is_view =
        std::holds_alternative<graph::View>(output->primitive) && shorten_view(*output);
    const graph::NodePtr& node = is_view ? output->inputs[0] : output;
    if (node->shape.elements() > 0 && !std::holds_alternative<graph::Data>(node->primitive)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

graph::NodePtr dense_form(const graph::NodePtr& node) {
  const auto* view = std::get_if<graph::View>(&node->primitive);
  if (view == nullptr || (shorten_view(*node) && graph::is_dense(node->shape, view->layout))) {
    return node;
  }
  return copy_of(node);
}

graph::NodePtr copy_of(const graph::NodePtr& node) {
  return std::make_shared<graph::Node>(node->engine, graph::Apply{kernels::ScalarOp::cast},
                                       node->shape, node->dtype, std::vector{node});
}

}  // namespace weft::plan
