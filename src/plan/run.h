#pragma once

#include "plan/plan.h"
#include "plan/profiler.h"

namespace weft::plan {

using Storages = std::vector<std::shared_ptr<Storage>>;

/// Queues a compiled plan on the graph's data, and gives the values of each of its results. If this
/// throws before the work is queued, the data is as it was. With a `profiler`, it waits for the
/// work and records it.
Storages queue_plan(const Plan& plan, const Snapshot& graph, backend::Device& device,
                    Profiler* profiler);

/// The same, but turns the results' nodes into data. The snapshot is stale afterwards.
void run_plan(const Plan& plan, const Snapshot& graph, backend::Device& device, Profiler* profiler);

}  // namespace weft::plan
