#pragma once

#include <span>

#include "plan/plan.h"

namespace weft::plan {

/// Turns tasks into the plan's dispatches: puts barriers between those that conflict, and gives
/// every value a slot. The plan's results and identities must be set.
void place_tasks(std::span<const Task> tasks, const Snapshot& graph, const Options& options,
                 Plan& plan);

}  // namespace weft::plan
