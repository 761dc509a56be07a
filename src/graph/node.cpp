#include "graph/node.h"

#include <algorithm>
#include <iterator>
#include <new>

namespace weft::graph {

Node::Node(std::shared_ptr<plan::Engine> owner, Primitive what, const Shape& sizes, DType type,
           std::vector<NodePtr> arguments)
    : shape(sizes),
      dtype(type),
      engine(std::move(owner)),
      primitive(std::move(what)),
      inputs(std::move(arguments)) {
  measure_depth();
  symbolic = std::ranges::any_of(inputs, [](const NodePtr& input) { return input->symbolic; });
}

void Node::measure_depth() {
  uint32_t longest = 0;
  for (const NodePtr& input : inputs) longest = std::max(longest, input->depth.load() + 1);
  depth.store(longest, std::memory_order_relaxed);
}

Node::~Node() {
  // The outermost destructor on this thread frees the inputs of all the nodes that die with it.
  thread_local std::vector<NodePtr>* orphans = nullptr;
  if (orphans != nullptr) {
    try {
      std::ranges::move(inputs, std::back_inserter(*orphans));
    } catch (const std::bad_alloc&) {
      inputs.clear();  // One level of recursion needs no memory.
    }
    return;
  }
  orphans = &inputs;
  while (!inputs.empty()) {
    const NodePtr last = std::move(inputs.back());
    inputs.pop_back();
  }
  orphans = nullptr;
}

}  // namespace weft::graph
