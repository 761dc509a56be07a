#include "plan/placement.h"

#include <algorithm>
#include <limits>
#include <map>

#include "plan/footprint.h"

namespace weft::plan {
namespace {

constexpr size_t forever = std::numeric_limits<size_t>::max();

/// Values get whole buffers, not ranges of one, because WebGPU cannot read and write one buffer in
/// a dispatch.
class Placer {
 public:
  Placer(const Snapshot& graph, const Options& options, Plan& plan)
      : graph_(graph),
        options_(options),
        plan_(plan),
        values_(graph.size()),
        since_barrier_(plan.identities) {}

  void place(std::span<const Task> tasks) {
    for (size_t i = 0; i < tasks.size(); ++i) {
      for (const int node : tasks[i].step.buffers) {
        if (node != fault_record) values_[plan_.identities[node]].last_use = i;
      }
    }
    for (const Plan::Result& result : plan_.results) {
      values_[plan_.identities[result.node]].last_use = forever;
    }
    for (size_t i = 0; i < tasks.size(); ++i) place(tasks[i], i);
    for (Plan::Result& result : plan_.results) result.slot = bind(result.node).slot;
  }

 private:
  struct Value {
    int slot = -1;
    size_t last_use = 0;
  };

  void place(const Task& task, size_t position) {
    const bool conflicts = enter(task.step);
    std::vector<Plan::Binding> bindings;
    bindings.reserve(task.step.buffers.size());
    for (const int node : task.step.buffers) bindings.push_back(bind(node));
    if (task.step.opaque) mark_blanks(task.step, bindings);
    for (const uint64_t bytes : task.recipe->lowering.scratch_bytes) {
      bindings.push_back({take_temporary(bytes), static_cast<int>(values_.size())});
      values_.push_back({bindings.back().slot, position});
    }

    const auto& launches = task.recipe->lowering.launches;
    for (size_t i = 0; i < launches.size(); ++i) {
      add_dispatch(launches[i], task.step, bindings);
      plan_.dispatches.back().barrier = conflicts || i > 0;
      plan_.kernels.push_back(task.recipe->kernels[i]);
    }
    if (launches.size() > 1) {
      pass_barrier();
      since_barrier_.add(task.step);
    }
    for (const Plan::Binding& binding : bindings) {
      if (binding.value == fault_record || !plan_.slots[binding.slot].temporary) continue;
      Value& value = values_[binding.value];
      if (value.last_use != position) continue;
      cooling_.push_back(binding.slot);
      value.last_use = forever;
    }
  }

  /// An opaque kernel may read back what it writes, and has code to read an empty array.
  void mark_blanks(const Step& step, std::span<Plan::Binding> bindings) const {
    const std::vector<int> reads = step.reads();
    for (int i = 0; i < step.opaque->fault_buffer(); ++i) {
      const int node = step.buffers[i];
      bindings[i].is_blank = std::ranges::count(reads, node) == 0 || graph_[node].bytes() == 0;
    }
  }

  /// Notes what the step touches, and says whether it must wait for the steps before it.
  bool enter(const Step& step) {
    const bool conflicts =
        options_.overlap ? since_barrier_.conflicts_with(step) : !plan_.dispatches.empty();
    if (conflicts) pass_barrier();
    since_barrier_.add(step);
    return conflicts;
  }

  /// A slot is reused only after a barrier that was needed anyway, so reuse adds none.
  void pass_barrier() {
    since_barrier_ = Footprint(plan_.identities);
    for (const int slot : cooling_) free_.emplace(plan_.slots[slot].bytes, slot);
    cooling_.clear();
  }

  int add_slot(const Plan::Slot& slot) {
    plan_.slots.push_back(slot);
    return static_cast<int>(plan_.slots.size()) - 1;
  }

  /// The smallest free slot that fits without wasting most of itself, else the largest one that is
  /// too small, grown.
  int take_temporary(uint64_t bytes) {
    auto found = free_.lower_bound(bytes);
    if (found == free_.end() || found->first > 4 * bytes + 4096) {
      found = found == free_.begin() ? free_.end() : std::prev(found);
    }
    if (found == free_.end() || !options_.reuse) return add_slot({.bytes = bytes});
    const int slot = free_.extract(found).mapped();
    plan_.slots[slot].bytes = std::max(plan_.slots[slot].bytes, bytes);
    return slot;
  }

  Plan::Binding bind(int node) {
    if (node == fault_record) {
      if (plan_.fault_slot < 0) plan_.fault_slot = add_slot({-1, sizeof(kernels::Fault), false});
      return {plan_.fault_slot, fault_record};
    }
    const int identity = plan_.identities[node];
    Value& value = values_[identity];
    if (value.slot < 0) {
      const uint64_t bytes = graph_[identity].bytes();
      if (graph_.as<graph::Data>(identity)) {
        value.slot = add_slot({identity, bytes, false});
      } else {
        value.slot =
            value.last_use == forever ? add_slot({-1, bytes, false}) : take_temporary(bytes);
      }
    }
    return {value.slot, identity};
  }

  void add_dispatch(const kernels::Launch& launch, const Step& step,
                    const std::vector<Plan::Binding>& bindings) {
    Plan::Dispatch dispatch{.groups = launch.groups, .params = launch.params, .cost = step.cost()};
    for (const auto& [buffer, page] : launch.buffers) {
      dispatch.bindings.emplace_back(bindings[buffer]).page = page;
    }
    for (const kernels::ScalarParam& scalar : launch.scalars) {
      dispatch.scalars.push_back(
          {scalar.param, 2 * step.scalars[scalar.word / 2] + scalar.word % 2});
    }
    plan_.dispatches.push_back(std::move(dispatch));
  }

  const Snapshot& graph_;
  const Options& options_;
  Plan& plan_;
  std::vector<Value> values_;
  Footprint since_barrier_;
  std::vector<int> cooling_;  ///< Slots whose values died since the last barrier.
  std::multimap<uint64_t, int> free_;
};

}  // namespace

void place_tasks(std::span<const Task> tasks, const Snapshot& graph, const Options& options,
                 Plan& plan) {
  Placer(graph, options, plan).place(tasks);
}

}  // namespace weft::plan
