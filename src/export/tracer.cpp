#include "export/tracer.h"

#include <unordered_map>

#include "core/format.h"
#include "core/interrupt.h"
#include "kernels/opaque.h"
#include "ops/trace.h"
#include "plan/routine.h"

namespace weft::exported {
namespace {

using graph::NodePtr;

/// It is dense data whatever the example is, so the graph does not depend on how that was made.
NodePtr placeholder_like(const Array& example) {
  const NodePtr& node = Internals::node(example);
  auto blank = std::make_shared<graph::Node>(node->engine, graph::Data{}, node->shape, node->dtype,
                                             std::vector<NodePtr>());
  blank->symbolic = true;
  return blank;
}

/// Copies the nodes of a trace. What was computed before it, and only that, becomes weights: work
/// on weights stays in the graph, so tied and quantised ones are stored as they are held.
class GraphCopier {
 public:
  GraphCopier(const ops::Trace& trace, std::span<const Array> inputs) : trace_(trace) {
    for (const Array& input : inputs) {
      numbers_[Internals::node(input).get()] = add({graph::Data{}, input.shape(), input.dtype()});
    }
    traced_.graph.inputs = inputs.size();
    for (const auto& [place, state] : trace.variables) {
      if (state.was_written) {
        fail<ValueError>(
            "export: the function assigns to a variable, and a file has no state. Put modules in "
            "eval mode, and pass other state as inputs and outputs.");
      }
      const auto lock = lock_or_block(place->mutex);
      if (state.placeholder) variables_[state.placeholder.get()] = Internals::node(place->value);
    }
  }

  Traced copy(std::span<const Array> results) && {
    for (const Array& result : results) {
      traced_.graph.results.push_back(copy_below(Internals::node(result)));
    }
    return std::move(traced_);
  }

 private:
  int add(Node node) {
    traced_.graph.nodes.push_back(std::move(node));
    return static_cast<int>(traced_.graph.nodes.size()) - 1;
  }

  /// Other threads may be evaluating what is from outside the trace, so it is not looked into.
  bool is_value(const graph::Node& node) const {
    return !node.symbolic &&
           (!trace_.made(node) || std::holds_alternative<graph::Data>(node.primitive) ||
            std::holds_alternative<graph::Result>(node.primitive));
  }

  int copy_below(const NodePtr& top) {
    std::vector<std::pair<NodePtr, size_t>> stack{{top, 0}};  // with its next input
    while (!stack.empty()) {
      const NodePtr node = stack.back().first;
      const size_t next = stack.back().second++;
      const bool is_known = numbers_.contains(node.get());
      if (!is_known && !is_value(*node) && next < node->inputs.size()) {
        stack.emplace_back(node->inputs[next], 0);
        continue;
      }
      if (!is_known) numbers_[node.get()] = is_value(*node) ? add_value(node) : add_work(*node);
      stack.pop_back();
    }
    return numbers_.at(top.get());
  }

  int add_source(const plan::Input& value) {
    const graph::Node& source = *value.source;
    if (value.constant) return add({graph::Constant{*value.constant}, source.shape, source.dtype});
    traced_.weights.push_back(Internals::array(value.source));
    return add({.primitive = graph::Data{},
                .shape = source.shape,
                .dtype = source.dtype,
                .weight = static_cast<int>(traced_.weights.size()) - 1});
  }

  int add_value(const NodePtr& node) {
    const plan::Input value = plan::Input::prepare({&node, 1})[0];
    const int source = add_source(value);
    if (!value.layout) return source;
    return add({graph::View{*value.layout}, node->shape, node->dtype, {source}});
  }

  int add_work(const graph::Node& node) {
    if (const auto variable = variables_.find(&node); variable != variables_.end()) {
      return add_source(plan::Input::prepare({&variable->second, 1})[0]);
    }
    refuse_what_is_not_data(node);
    Node copy{node.primitive, node.shape, node.dtype};
    for (const NodePtr& input : node.inputs) copy.inputs.push_back(numbers_.at(input.get()));
    return add(std::move(copy));
  }

  static void refuse_what_is_not_data(const graph::Node& node) {
    if (const auto* call = std::get_if<graph::Call>(&node.primitive)) {
      fail<ValueError>(
          "export: the function calls the kernel \"{}\", which is code, and a file holds only "
          "data. Write that step with array functions or with map, which both export.",
          call->kernel->code->kernel().name);
    }
    if (!node.symbolic || !node.inputs.empty() || node.shape.elements() == 0) return;
    if (std::holds_alternative<graph::Constant>(node.primitive)) {
      fail<ValueError>(
          "export: the function draws random numbers, which the file would repeat in every run. "
          "Put modules in eval mode, pass the noise as an input, or give a fixed key.");
    }
    fail<ValueError>(
        "export: the function uses an array that another trace made. Pass it as an input.");
  }

  const ops::Trace& trace_;
  Traced traced_;
  std::unordered_map<const graph::Node*, int> numbers_;
  std::unordered_map<const graph::Node*, NodePtr> variables_;  ///< Their values, by placeholder.
};

}  // namespace

Traced trace_graph(const CompiledFunction::Function& function, std::span<const Array> inputs) {
  if (!function) fail<ValueError>("export: the function is empty. Give one that can be called.");
  if (is_tracing()) {
    fail<ValueError>("export: another function is being traced. Call export outside it.");
  }
  // NOLINTNEXTLINE(misc-const-correctness): the array functions write to it
  ops::Trace trace;
  std::vector<Array> placeholders;
  for (const Array& input : inputs) {
    placeholders.push_back(Internals::array(placeholder_like(input)));
    trace.set_shared(Internals::node(placeholders.back()), Internals::node(input)->external);
  }
  const std::vector<Array> results = function(placeholders);
  if (results.empty())
    fail<ValueError>("export: the function returns no array. Return its results.");
  return GraphCopier(trace, placeholders).copy(results);
}

}  // namespace weft::exported
