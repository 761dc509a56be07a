#pragma once

#include "plan/plan.h"
#include "plan/profiler.h"

namespace weft::plan {

/// Queues a compiled plan on the graph's data, and turns the nodes that it keeps into data. If this
/// throws before the work is queued, the graph is as it was. The snapshot is stale afterwards.
/// With a `profiler`, it waits for the work and records it.
void run_plan(const Plan& plan, const Snapshot& graph, backend::Device& device, Profiler* profiler);

}  // namespace weft::plan
