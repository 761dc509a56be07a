#include "plan/routine.h"

#include <algorithm>
#include <set>
#include <utility>

#include "backend/forks.h"
#include "backend/loss.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "plan/outputs.h"
#include "plan/run.h"

namespace weft::plan {
namespace {

using graph::NodePtr;

/// Each choice of the variables whose old values are still held has a plan of its own.
constexpr size_t max_plans = 8;

template <class Primitive>
const Primitive* as(const graph::Node& node) {
  return std::get_if<Primitive>(&node.primitive);
}

NodePtr node_like(const graph::Node& node, graph::Primitive primitive,
                  std::vector<NodePtr> inputs = {}) {
  return std::make_shared<graph::Node>(node.engine, std::move(primitive), node.shape, node.dtype,
                                       std::move(inputs));
}

/// A number stays on the host, and reaches the kernels as a parameter.
bool is_number(const graph::Node& node) {
  return as<graph::Constant>(node) != nullptr && node.shape.elements() <= 1;
}

/// The node that an output shows.
NodePtr shown(const NodePtr& output) {
  return as<graph::View>(*output) && !as<graph::View>(*output->inputs[0]) ? output->inputs[0]
                                                                          : output;
}

/// The handle to each node of a snapshot, by number.
std::vector<NodePtr> handles(const Snapshot& graph, std::span<const NodePtr> outputs) {
  std::vector<NodePtr> nodes(graph.size());
  for (const NodePtr& output : outputs) nodes[output->number] = output;
  for (const NodePtr& result : graph.call_results) nodes[result->number] = result;
  for (const Snapshot::Entry& entry : graph.entries) {
    for (const NodePtr& input : entry.node->inputs) nodes[input->number] = input;
  }
  return nodes;
}

}  // namespace

Input Routine::prepare_locked(const NodePtr& node) {
  if (is_number(*node)) return {node, node, {}, as<graph::Constant>(*node)->bits};
  const auto* view = as<graph::View>(*node);
  if (view == nullptr) return {node, node};
  // Each slice of a large array would otherwise be traced anew, for its offset.
  const bool is_whole = node->inputs[0]->shape.elements() == node->shape.elements();
  if (is_whole && as<graph::Data>(*node->inputs[0])) return {node, node->inputs[0], view->layout};
  const NodePtr copy = copy_of(node);
  node->engine->evaluate_locked({&copy, 1});
  return {copy, copy};
}

void Routine::prepare(Engine& engine, std::span<const NodePtr> nodes, std::vector<Input>& inputs) {
  const BlockingLock lock(engine.mutex_);
  std::vector<NodePtr> pending;
  for (const NodePtr& node : nodes) {
    if (node->engine.get() != &engine) continue;
    require_values(*node);
    if (!is_number(*node) && !as<graph::Data>(*node)) pending.push_back(node);
  }
  if (!pending.empty()) engine.evaluate_locked(pending);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i]->engine.get() != &engine) continue;
    inputs[i] = prepare_locked(nodes[i]);
    inputs[i].is_shared = nodes[i]->external;
  }
}

std::vector<Input> Input::prepare(std::span<const NodePtr> nodes) {
  std::vector<Input> inputs(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!inputs[i].array) Routine::prepare(*nodes[i]->engine, nodes, inputs);
  }
  return inputs;
}

void Input::describe(Key& key) const {
  key.add(reinterpret_cast<uintptr_t>(array->engine.get()), array->shape, array->dtype,
          constant.has_value(), layout.has_value(), is_shared);
  if (layout) key.add(source->shape, layout->strides, layout->offset);
}

Input Input::placeholder() const {
  const NodePtr blank =
      constant ? node_like(*source, graph::Constant{}) : node_like(*source, graph::Data{});
  blank->symbolic = true;
  return {layout ? node_like(*array, graph::View{*layout}, {blank}) : blank, blank};
}

Routine::Routine(std::span<const NodePtr> placeholders, std::span<const NodePtr> outputs,
                 const std::function<bool(const graph::Node&)>& belongs)
    : engine_(outputs[0]->engine) {
  const BlockingLock lock(engine_->mutex_);
  finish_outside_work(outputs, belongs);
  copy_graph(placeholders, outputs);
  graph_.emplace(nodes_to_store(outputs_));
  std::set<NodePtr> shown_nodes;
  for (const NodePtr& output : outputs_) shown_nodes.insert(shown(output));
  for (size_t i = 0; i < placeholders_.size(); ++i) {
    if (shown_nodes.contains(placeholders_[i])) passed_through_[placeholders_[i].get()] = i;
  }
}

void Routine::finish_outside_work(std::span<const NodePtr> outputs,
                                  const std::function<bool(const graph::Node&)>& belongs) {
  const Snapshot graph(outputs);
  const std::vector<NodePtr> nodes = handles(graph, outputs);
  std::vector<bool> is_used(graph.size());
  std::vector<NodePtr> outside;
  for (int number = graph.size(); number-- > 0;) {
    const graph::Node& node = graph[number];
    if (!is_used[number] && !graph.entries[number].output) continue;
    if (node.symbolic || belongs(node) || node.inputs.empty() || as<graph::View>(node)) {
      for (const NodePtr& input : node.inputs) is_used[input->number] = true;
    } else {
      outside.push_back(nodes[number]);
    }
  }
  engine_->evaluate_locked(outside);
}

void Routine::copy_graph(std::span<const NodePtr> placeholders, std::span<const NodePtr> outputs) {
  const Snapshot graph(outputs);
  const std::vector<NodePtr> originals = handles(graph, outputs);
  std::map<const graph::Node*, size_t> places;
  for (size_t i = 0; i < placeholders.size(); ++i) places[placeholders[i].get()] = i;
  placeholders_.resize(placeholders.size());

  std::vector<NodePtr> copies;
  for (const NodePtr& original : originals) {
    std::vector<NodePtr> inputs;
    inputs.reserve(original->inputs.size());
    for (const NodePtr& input : original->inputs) inputs.push_back(copies[input->number]);
    const NodePtr& copy =
        copies.emplace_back(node_like(*original, original->primitive, std::move(inputs)));
    copy->stage = original->stage;
    if (const auto* result = as<graph::Result>(*copy)) {
      std::get<graph::Call>(copy->inputs[0]->primitive).results[result->index] = copy;
    }
    if (const auto place = places.find(original.get()); place != places.end()) {
      placeholders_[place->second] = copy;
    } else if (original->inputs.empty() && original->shape.elements() > 0) {
      require_values(*original);  // it leaked from another trace
      if (as<graph::Data>(*original)) captured_[copy.get()] = original;
    }
  }
  for (const NodePtr& output : outputs) outputs_.push_back(copies[output->number]);
}

const Plan& Routine::plan_for(std::span<const Argument> arguments, bool profiled) {
  std::vector<int> expendable;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const NodePtr& data = arguments[i].data;
    if (!arguments[i].is_replaced || !data || data.use_count() > 2 || data->external) continue;
    if (placeholders_[i] && !passed_through_.contains(placeholders_[i].get())) {
      expendable.push_back(placeholders_[i]->number);
    }
  }
  const bool is_stale = std::exchange(generation_, engine_->generation_) != engine_->generation_;
  if (is_stale || plans_.size() > max_plans) plans_.clear();
  std::shared_ptr<const Plan>& plan = plans_[{profiled, expendable}];
  if (plan) return *plan;
  for (Snapshot::Entry& entry : graph_->entries) {
    entry.held = entry.output || as<graph::Data>(*entry.node) != nullptr;
  }
  for (const int number : expendable) graph_->entries[number].held = false;
  plan = engine_->plan_for(*graph_, profiled);
  return *plan;
}

void Routine::bind(std::span<const Argument> arguments) const {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!placeholders_[i]) continue;
    const Argument& given = arguments[i];
    placeholders_[i]->primitive = given.data ? given.data->primitive : graph::Constant{given.bits};
  }
}

void Routine::unbind() const {
  for (const NodePtr& placeholder : placeholders_) {
    if (placeholder && as<graph::Data>(*placeholder)) placeholder->primitive = graph::Data{};
  }
}

std::vector<NodePtr> Routine::run(std::span<const Argument> arguments) try {
  backend::require_own_driver(engine_->device().info());
  const BlockingLock lock(engine_->mutex_);
  const std::shared_ptr<Profiler> profiler = Profiler::active();
  const Plan& plan = plan_for(arguments, profiler != nullptr);
  std::vector<NodePtr> results;
  const auto take = [&](Storages storages) {
    results = outputs_from(plan, std::move(storages), arguments);
  };
  bind(arguments);
  try {
    queue_plan(plan, *graph_, engine_->device(), profiler.get(), std::cref(take));
  } catch (...) {
    unbind();
    throw;
  }
  unbind();
  engine_->count(plan);
  return results;
} catch (const std::bad_alloc&) {
  backend::fail_for_host_memory("a compiled function");
}

std::vector<NodePtr> Routine::outputs_from(const Plan& plan, Storages storages,
                                           std::span<const Argument> arguments) const {
  std::map<const graph::Node*, NodePtr> values;
  for (size_t i = 0; i < storages.size(); ++i) {
    const graph::Node& result = (*graph_)[plan.results[i].node];
    values[&result] = node_like(result, graph::Data{std::move(storages[i])});
  }
  const auto value_of = [&](const NodePtr& node) {
    if (node->shape.elements() == 0) return node_like(*node, graph::Constant{});
    if (const auto found = values.find(node.get()); found != values.end()) return found->second;
    if (const auto found = captured_.find(node.get()); found != captured_.end())
      return found->second;
    return arguments[passed_through_.at(node.get())].data;
  };
  std::vector<NodePtr> results;
  for (const NodePtr& output : outputs_) {
    if (values.contains(output.get()) || !as<graph::View>(*output)) {
      results.push_back(value_of(output));
      continue;
    }
    results.push_back(node_like(*output, output->primitive, {value_of(output->inputs[0])}));
    results.back()->external = results.back()->inputs[0]->external.load();
  }
  return results;
}

}  // namespace weft::plan
