// A walk from the outputs would finish the whole chain of a backward pass before any weight's
// gradient, and so keep every activation to the end. Steps follow the pass's own order instead.

#include <algorithm>

#include "plan/steps.h"

namespace weft::plan {

void order_by_stage(std::vector<Step>& steps, const Snapshot& graph) {
  std::vector<uint32_t> stages(graph.size());
  for (int number = 0; number < graph.size(); ++number) {
    for (const graph::NodePtr& input : graph[number].inputs) {
      stages[number] = std::max({stages[number], graph[number].stage, stages[input->number]});
    }
  }
  const auto stage_of = [&](const Step& step) { return stages[step.writes()[0]]; };
  if (!std::ranges::is_sorted(steps, {}, stage_of)) std::ranges::stable_sort(steps, {}, stage_of);
}

}  // namespace weft::plan
