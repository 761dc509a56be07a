#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plan/kernel_cache.h"
#include "plan/options.h"
#include "plan/snapshot.h"
#include "plan/step.h"
#include "weft/array.h"

namespace weft::plan {

/// A step, with the kernels that run it.
struct Task {
  Step step;
  std::shared_ptr<const Recipe> recipe;
};

/// How to compute a graph of some structure. It names nodes by their numbers in a snapshot, so it
/// serves every graph with the same key.
struct Plan {
  /// Memory for the length of a run: a node's data, or new.
  struct Slot {
    int data_node = -1;
    uint64_t bytes = 0;
    bool temporary = true;
  };

  struct Binding {
    int slot = 0;
    /// What the kernel expects to find there, or leaves there: a node, the fault record, or
    /// scratch, which is numbered after the nodes.
    int value = 0;
    uint32_t page = 0;
    bool is_blank = false;  ///< Nothing is expected there beforehand.
  };

  /// Half `word % 2` of the constant node `word / 2` goes to `param`.
  using Scalar = kernels::ScalarParam;

  struct Dispatch {
    std::array<uint32_t, 3> groups{1, 1, 1};
    std::vector<Binding> bindings;
    std::vector<uint32_t> params;
    std::vector<Scalar> scalars;
    bool barrier = false;
    uint64_t cost = 0;
  };

  /// A node that outlives the run, and where its values end up.
  struct Result {
    int node = 0;
    int slot = 0;
  };

  std::vector<Slot> slots;
  int fault_slot = -1;
  std::vector<Dispatch> dispatches;
  std::vector<std::shared_ptr<CachedKernel>> kernels;  ///< One for each dispatch.
  std::vector<Result> results;
  std::vector<int> still_pending;  ///< Nodes that outlive the run without being stored.
  /// For each node, the value that it is: itself, or the one that it updates in place.
  std::vector<int> identities;
  /// What the dispatches do. Empty unless the plan was made while a profiler was active.
  std::vector<Task> profiled_tasks;
};

struct PlanWithTasks {
  Plan plan;
  std::vector<Task> tasks;
};

/// Fuses, orders, picks kernels, and places values in memory. It compiles nothing.
PlanWithTasks make_plan(const Snapshot& graph, const backend::Capabilities& device,
                        const Options& options, KernelCache& cache);

/// Throws Error if, going by what the kernels' own code reads and writes, two dispatches conflict
/// with no barrier between them, or one reads a value that another has overwritten.
void check_plan(const Plan& plan);

Explanation describe(const PlanWithTasks& planned, const Snapshot& graph);

}  // namespace weft::plan
