#include "plan/analysis.h"

namespace weft::plan {
namespace {

/// Enough for a cast and a scale, or for an index that is an iota plus a start.
constexpr int max_cheap_cost = 4;

bool is_matvec(const graph::Node& matmul) {
  return matmul.shape.elements() <= kernels::matvec_max_rows * matmul.shape.back();
}

}  // namespace

Analysis::Analysis(const Snapshot& snapshot)
    : graph_(snapshot), facts_(snapshot.size()), bases_(snapshot.size()) {
  for (int number = 0; number < snapshot.size(); ++number) {
    const Snapshot::Entry& entry = snapshot.entries[number];
    Facts& facts = facts_[number];
    facts.stored = entry.output || snapshot.as<graph::Data>(number) != nullptr ||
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
    if (const auto* apply = snapshot.as<graph::Apply>(number)) study_apply(number, *apply);
  }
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
  const int cost =
      std::max(1, kernels::cost(apply.op)) + (array_input < 0 ? 0 : facts_[array_input].chain_cost);
  if (has_one_input && cost <= max_cheap_cost) facts.chain_cost = cost;
}

bool Analysis::is_generated(int node) const {
  return graph_.as<graph::Constant>(node) != nullptr || graph_.as<graph::Iota>(node) != nullptr;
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
  facts_[place.node].stored = true;
  return place;
}

}  // namespace weft::plan
