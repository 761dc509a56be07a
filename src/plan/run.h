#pragma once

#include <functional>

#include "plan/plan.h"
#include "plan/profiler.h"

namespace weft::plan {

using Storages = std::vector<std::shared_ptr<Storage>>;

/// Queues a compiled plan on the graph's data, and hands on the values of each of its results. If
/// this throws before any work is queued, the data is as it was. If it or `take_results` throws
/// later, reading what was updated in place raises. With a `profiler`, it waits for the work and
/// records it.
void queue_plan(const Plan& plan, const Snapshot& graph, backend::Device& device,
                Profiler* profiler, const std::function<void(Storages)>& take_results);

/// The same, but turns the results' nodes into data. The snapshot is stale afterwards.
void run_plan(const Plan& plan, const Snapshot& graph, backend::Device& device, Profiler* profiler);

}  // namespace weft::plan
