#include <algorithm>

#include "core/format.h"
#include "plan/plan.h"

namespace weft::plan {
namespace {

using kernels::Term;

// In the order of ReduceOp.
constexpr std::array reduction_names{"sum", "prod", "max", "min", "argmax", "argmin"};

std::string fused_operations(const kernels::Job& job) {
  std::string text;
  const auto add = [&](std::string_view name) { text += weft::format(" {}", name); };
  for (const Term& term : job.terms) {
    if (term.kind == Term::Kind::apply) add(kernels::to_string(term.op));
    if (term.kind == Term::Kind::reduce)
      add(reduction_names.at(static_cast<size_t>(term.reduction)));
    if (term.kind == Term::Kind::dot) add("dot");
    if (term.access.index >= 0) add("gather");
    if (!term.access.guards.empty()) add("pad");
  }
  if (job.stores[0].access.index >= 0) add("scatter");
  return text.empty() ? text : ":" + text;
}

uint64_t bytes_of(const std::vector<int>& nodes, const Snapshot& graph) {
  uint64_t bytes = 0;
  for (const int node : nodes) bytes += graph[node].bytes();
  return bytes;
}

std::string describe_step(const Step& step, const Snapshot& graph) {
  std::string text;
  for (const kernels::Job& job : step.jobs) {
    const DType result = graph[step.buffers[job.stores[0].access.buffer]].dtype;
    text += weft::format("      {} over {}{}\n", result, job.domain, fused_operations(job));
  }
  return text + weft::format("      reads from {}, writes to {}\n",
                             format_bytes(bytes_of(step.reads(), graph)),
                             format_bytes(bytes_of(step.writes(), graph)));
}

}  // namespace

Explanation describe(const PlanWithTasks& planned, const Snapshot& graph) {
  const Plan& plan = planned.plan;
  Explanation result;
  std::vector<const CachedKernel*> listed;
  for (const Task& task : planned.tasks) {
    for (const auto& kernel : task.recipe->kernels) {
      const Plan::Dispatch& dispatch = plan.dispatches[result.dispatches];
      result.barriers += dispatch.barrier ? 1 : 0;
      result.text += weft::format("{:>4}  {}, grid {}×{}×{}{}\n", result.dispatches++,
                                  kernel->code.name, dispatch.groups[0], dispatch.groups[1],
                                  dispatch.groups[2], dispatch.barrier ? ", after a barrier" : "");
      if (kernel->code.code.empty() || std::ranges::count(listed, kernel.get()) > 0) continue;
      listed.push_back(kernel.get());
      result.code += lang::to_string(kernel->code) + '\n';
    }
    result.text += describe_step(task.step, graph);
  }
  for (const Plan::Slot& slot : plan.slots)
    result.temporary_bytes += slot.temporary ? slot.bytes : 0;
  result.text += weft::format("{} dispatches, {} barriers, {} of temporaries\n", result.dispatches,
                              result.barriers, format_bytes(result.temporary_bytes));
  return result;
}

}  // namespace weft::plan
