#include "plan/plan.h"

#include <algorithm>
#include <numeric>

#include "kernels/pages.h"
#include "plan/placement.h"
#include "plan/steps.h"

namespace weft::plan {
namespace {

/// Nodes fused, over all rounds, before no temporary is reordered. A long chain could otherwise
/// take a round for each of its links.
constexpr int64_t max_nodes_fused = 1 << 21;

/// A view of the application's memory may be copied for a run, but must go on showing that memory.
/// Data is row-major, so a reordered temporary is no use either.
bool becomes_data(const Analysis& analysis, int number) {
  return analysis[number].stored && !analysis.graph()[number].external &&
         !analysis.is_reordered(number);
}

/// The nodes that outlive the run: those that are held, and what the unstored among them need.
std::vector<bool> find_survivors(const Analysis& analysis) {
  const Snapshot& graph = analysis.graph();
  std::vector<bool> survives(graph.size());
  for (int number = graph.size(); number-- > 0;) {
    if (graph.entries[number].held) survives[number] = true;
    if (!survives[number] || becomes_data(analysis, number)) continue;
    for (const graph::NodePtr& input : graph[number].inputs) survives[input->number] = true;
  }
  return survives;
}

/// Fuses again for as long as some temporary's order turns out not to suit its consumers.
std::pair<Analysis, std::vector<Step>> fuse(const Snapshot& graph, const FusionLimits& limits) {
  std::set<int> row_major;
  for (int64_t fused = graph.size();; fused += graph.size()) {
    Analysis analysis(graph, row_major);
    std::vector<Step> steps = fuse_steps(analysis, limits);
    const std::set<int>& rejected = analysis.rejected_orders();
    if (rejected.empty()) return {std::move(analysis), std::move(steps)};
    row_major.insert(rejected.begin(), rejected.end());
    for (int number = 0; fused > max_nodes_fused && number < graph.size(); ++number) {
      row_major.insert(number);
    }
  }
}

/// Whether the step fills all of one node with all of another, in the same order.
bool is_whole_copy(const Step& step, const Snapshot& graph) {
  if (!step.runs(kernels::Job::Kind::elementwise)) return false;
  const kernels::Job& job = step.jobs[0];
  if (job.terms.size() != 1 || job.terms[0].kind != kernels::Term::Kind::load) return false;
  if (job.domain.size() != 1) return false;
  bool whole = true;
  kernels::for_each_access(job, [&](const kernels::Access& access) {
    whole &= access.index < 0 && access.offset == 0 &&
             (access.strides[0] == 1 || job.domain[0] == 1) &&
             graph[step.buffers[access.buffer]].shape.elements() == job.domain[0];
  });
  return whole;
}

/// A copy of a value that nothing needs afterwards becomes a change of name. This is what lets a
/// scatter, which starts by copying its target, work in place.
void drop_last_copies(std::vector<Step>& steps, const Snapshot& graph,
                      const std::vector<bool>& survives, std::vector<int>& identities) {
  std::vector<size_t> last_read(graph.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const int node : steps[i].reads()) last_read[node] = i;
  }
  std::vector<Step> kept;
  for (size_t i = 0; i < steps.size(); ++i) {
    const int source = is_whole_copy(steps[i], graph) ? steps[i].reads()[0] : -1;
    if (source >= 0 && !survives[source] && last_read[source] == i) {
      identities[steps[i].writes()[0]] = identities[source];
    } else {
      kept.push_back(std::move(steps[i]));
    }
  }
  steps = std::move(kept);
}

}  // namespace

PlanWithTasks make_plan(const Snapshot& graph, const backend::Capabilities& device,
                        const Options& options, KernelCache& cache) {
  const FusionLimits limits{options.fusion, device.features.max_buffers,
                            kernels::page_bytes(device)};
  auto [analysis, steps] = fuse(graph, limits);
  order_by_stage(steps, graph);
  if (options.merging) merge_matvecs(steps, limits);

  PlanWithTasks planned;
  Plan& plan = planned.plan;
  const std::vector<bool> survives = find_survivors(analysis);
  for (int number = 0; number < graph.size(); ++number) {
    if (!survives[number] || graph.as<graph::Data>(number)) continue;
    if (becomes_data(analysis, number)) {
      plan.results.push_back({.node = number});
    } else {
      plan.still_pending.push_back(number);
    }
  }
  plan.identities.resize(graph.size());
  std::iota(plan.identities.begin(), plan.identities.end(), 0);
  if (options.reuse) drop_last_copies(steps, graph, survives, plan.identities);
  if (options.overlap && !device.host_kernels)
    gather_independent_steps(steps, graph, plan.identities);

  for (Step& step : slice_to_fit(std::move(steps), limits)) {
    auto recipe = step.opaque ? cache.recipe(*step.opaque) : cache.recipe(step.jobs, device);
    planned.tasks.push_back({std::move(step), std::move(recipe)});
  }
  place_tasks(planned.tasks, graph, options, plan);
  if (options.check) check_plan(plan);
  return planned;
}

}  // namespace weft::plan
