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
    // An optimizer's update can work in place only once nothing else reads the old weights.
    const bool follows_backward = stages[number] != 0 && graph[number].stage == 0;
    if (follows_backward && graph.as<graph::Call>(number)) stages[number] = UINT32_MAX;
  }
  const auto stage_of = [&](const Step& step) { return stages[step.writes()[0]]; };
  if (!std::ranges::is_sorted(steps, {}, stage_of)) std::ranges::stable_sort(steps, {}, stage_of);
}

}  // namespace weft::plan
