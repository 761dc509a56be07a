#include "plan/analysis.h"

#include <utility>

namespace weft::plan {
namespace {

/// Enough for a cast and a scale, or for an index that is an iota plus a start.
constexpr int max_cheap_cost = 4;

int last_long_axis(const Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

bool is_broadcast(const graph::Node& node) {
  const auto* view = std::get_if<graph::View>(&node.primitive);
  for (size_t axis = 0; view != nullptr && axis < node.shape.size(); ++axis) {
    if (node.shape[axis] > 1 && view->layout.strides[axis] == 0) return true;
  }
  return false;
}

/// Matmuls read their operands many times, so the f32 weights of a training step are best converted
/// to 16 bits once.
bool is_large_narrowing(const graph::Node& node) {
  constexpr int64_t least_elements = 1 << 18;
  return node.inputs.size() == 1 && node.inputs[0]->dtype == f32 && itemsize(node.dtype) == 2 &&
         node.shape.elements() >= least_elements;
}

bool is_matvec(const graph::Node& matmul) {
  return matmul.shape.elements() <= kernels::matvec_max_rows * matmul.shape.back();
}

}  // namespace

Analysis::Analysis(const Snapshot& snapshot, const std::set<int>& row_major)
    : graph_(snapshot), facts_(snapshot.size()), bases_(snapshot.size()) {
  for (int number = 0; number < snapshot.size(); ++number) {
    const Snapshot::Entry& entry = snapshot.entries[number];
    Facts& facts = facts_[number];
    facts.stored = entry.output || snapshot.as<graph::Data>(number) != nullptr ||
                   snapshot.as<graph::Call>(number) != nullptr ||
                   snapshot.as<graph::Result>(number) != nullptr ||
                   (entry.held && entry.node->needed_before);
    const bool is_view = snapshot.as<graph::View>(number) != nullptr && !facts.stored;
    bases_[number] = is_view ? base(snapshot.input(number, 0)) : number;
    if (is_view) continue;

    for (const graph::NodePtr& input : entry.node->inputs) ++facts_[base(input->number)].uses;
    facts.follows_reduce = snapshot.as<graph::Reduce>(number) != nullptr;
    facts.follows_matmul = snapshot.as<graph::Matmul>(number) != nullptr;
    if (facts.follows_matmul && is_matvec(*entry.node)) {
      ++facts_[base(snapshot.input(number, 0))].matvec_uses;
    }
  }
  for (int number = 0; number < snapshot.size(); ++number) {
    Facts& facts = facts_[number];
    const auto* apply = snapshot.as<graph::Apply>(number);
    if (apply != nullptr) study_apply(number, *apply);
    if (snapshot.as<graph::Pad>(number)) facts.chain_cost = 1;

    const bool is_temporary = !facts.stored && !snapshot.entries[number].held;
    facts.innermost = find_innermost(number);
    facts.reordered = is_temporary && (apply != nullptr || snapshot.as<graph::Reduce>(number)) &&
                      facts.innermost >= 0 && !row_major.contains(number) &&
                      facts.innermost != last_long_axis(snapshot[number].shape);
  }
}

int Analysis::find_innermost(int node) const {
  const Shape& shape = graph_[node].shape;
  if (facts_[node].stored && !graph_.as<graph::View>(node)) return last_long_axis(shape);
  if (const auto* view = graph_.as<graph::View>(node)) {
    const int source = graph_.input(node, 0);
    if (facts_[source].innermost < 0) return -1;
    const int64_t step =
        graph::dense_layout(graph_[source].shape).strides[facts_[source].innermost];
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1 && view->layout.strides[axis] == step) return static_cast<int>(axis);
    }
    return -1;
  }
  if (graph_.as<graph::Apply>(node)) {
    // Inputs that are broadcast are too small to matter.
    for (const graph::NodePtr& input : graph_[node].inputs) {
      if (is_broadcast(*input)) continue;
      if (facts_[input->number].innermost >= 0) return facts_[input->number].innermost;
    }
    return -1;
  }
  if (graph_.as<graph::Pad>(node) || graph_.as<graph::Reduce>(node)) {
    const int axis = facts_[graph_.input(node, 0)].innermost;
    if (axis >= 0 && axis < static_cast<int>(shape.size())) return axis;
  }
  return is_generated(node) ? -1 : last_long_axis(shape);
}

graph::Layout Analysis::storage(int node) const {
  Shape shape = graph_[node].shape;
  if (!is_reordered(node)) return graph::dense_layout(shape);
  const auto axis = static_cast<size_t>(facts_[node].innermost);
  const int64_t length = std::exchange(shape[axis], 1);
  graph::Layout layout = graph::dense_layout(shape);
  for (int64_t& stride : layout.strides) stride *= length;
  layout.strides[axis] = 1;
  return layout;
}

/// Whether `node` is better done once, by the kernel that computes its only input for it alone.
bool Analysis::could_end_producer(int node, int source) const {
  const bool is_computed = graph_.as<graph::Apply>(source) || graph_.as<graph::Matmul>(source);
  return is_computed && !facts_[source].stored && !is_cheap(source) && facts_[source].uses == 1 &&
         graph_[node].bytes() <= graph_[source].bytes();
}

void Analysis::study_apply(int node, const graph::Apply& apply) {
  Facts& facts = facts_[node];
  int array_input = -1;
  bool has_one_input = true;
  for (const graph::NodePtr& input : graph_[node].inputs) {
    const int source = base(input->number);
    facts.follows_reduce |= facts_[source].follows_reduce;
    facts.follows_matmul |= facts_[source].follows_matmul;
    if (is_generated(source)) continue;
    has_one_input &= array_input < 0 || array_input == source;
    array_input = source;
  }
  if (decodes(node)) {
    facts.chain_cost = max_cheap_cost;
    return;
  }
  const int cost =
      std::max(1, kernels::cost(apply.op)) + (array_input < 0 ? 0 : facts_[array_input].chain_cost);
  if (!has_one_input || cost > max_cheap_cost) return;
  if (facts.uses > 1 && is_large_narrowing(graph_[node])) return;
  if (array_input < 0 || !could_end_producer(node, array_input)) facts.chain_cost = cost;
}

bool Analysis::is_generated(int node) const {
  return graph_.as<graph::Constant>(node) != nullptr || graph_.as<graph::Iota>(node) != nullptr;
}

bool Analysis::decodes(int node) const {
  const auto* apply = graph_.as<graph::Apply>(node);
  if (apply == nullptr) return false;
  if (apply->op != kernels::ScalarOp::nibble && apply->op != kernels::ScalarOp::dequantize)
    return false;
  // Rows that were looked up are few, and are planned like any other values.
  const int codes = base(graph_.input(node, 0));
  return graph_.as<graph::Data>(codes) != nullptr || decodes(codes);
}

void Analysis::store(int node) {
  if (!std::exchange(facts_[node].stored, true)) newly_stored_.push_back(node);
}

void Analysis::undo_stores(size_t kept) {
  for (; newly_stored_.size() > kept; newly_stored_.pop_back()) {
    facts_[newly_stored_.back()].stored = false;
  }
}

Analysis::Location Analysis::locate(int node) {
  const Shape& shape = graph_[node].shape;
  Location place{node, graph::dense_layout(shape)};
  while (!facts_[place.node].stored) {
    const auto* view = graph_.as<graph::View>(place.node);
    if (view == nullptr) break;
    const auto composed =
        graph::compose(shape, place.layout, graph_[place.node].shape, view->layout);
    if (!composed.layout) break;
    place = {graph_.input(place.node, 0), *composed.layout};
  }
  store(place.node);
  if (is_reordered(place.node)) {
    const auto composed =
        graph::compose(shape, place.layout, graph_[place.node].shape, storage(place.node));
    if (composed.layout) return {place.node, *composed.layout};
    reject_order(place.node);
  }
  return place;
}

int Analysis::store_densely(int node) {
  if (graph_[node].shape.elements() == 0) return node;
  while (!facts_[node].stored) {
    const auto* view = graph_.as<graph::View>(node);
    if (view == nullptr || view->layout.offset != 0) break;
    const int source = graph_.input(node, 0);
    const bool is_whole = graph_[source].shape.elements() == graph_[node].shape.elements();
    if (!is_whole || !graph::is_dense(graph_[node].shape, view->layout)) break;
    node = source;
  }
  store(node);
  if (is_reordered(node)) reject_order(node);
  return node;
}

}  // namespace weft::plan
