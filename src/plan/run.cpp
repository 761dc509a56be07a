#include "plan/run.h"

#include <functional>

#include "backend/loss.h"
#include "core/interrupt.h"
#include "plan/fault_flow.h"
#include "plan/storage.h"

namespace weft::plan {
namespace {

using Buffers = std::vector<Pages>;

Buffers fill_slots(const Plan& plan, const Snapshot& graph, backend::Device& device) {
  Buffers buffers;
  buffers.reserve(plan.slots.size());
  for (const Plan::Slot& slot : plan.slots) {
    buffers.push_back(slot.data_node < 0 ? allocate_pages(device, slot.bytes)
                                         : graph.as<graph::Data>(slot.data_node)->storage->pages);
  }
  return buffers;
}

void submit(const Plan& plan, const Snapshot& graph, const Buffers& buffers,
            backend::Device& device, Profiler* profiler) {
  std::vector<backend::Buffer*> bound;
  std::vector<uint32_t> params;
  for (const Plan::Dispatch& dispatch : plan.dispatches) {
    for (const Plan::Binding& binding : dispatch.bindings) {
      bound.push_back(buffers[binding.slot][binding.page].get());
    }
    const size_t first = params.size();
    params.insert(params.end(), dispatch.params.begin(), dispatch.params.end());
    for (const Plan::Scalar& scalar : dispatch.scalars) {
      const uint64_t bits = graph.as<graph::Constant>(scalar.word / 2)->bits;
      params[first + scalar.param] = static_cast<uint32_t>(bits >> (32 * (scalar.word % 2)));
    }
  }
  std::vector<backend::Dispatch> dispatches;
  dispatches.reserve(plan.dispatches.size());
  std::span<backend::Buffer* const> next_buffers = bound;
  std::span<const uint32_t> next_params = params;
  for (const Plan::Dispatch& dispatch : plan.dispatches) {
    dispatches.push_back({plan.kernels[dispatches.size()]->program.get(), dispatch.groups,
                          next_buffers.first(dispatch.bindings.size()),
                          next_params.first(dispatch.params.size()), dispatch.barrier,
                          dispatch.cost});
    next_buffers = next_buffers.subspan(dispatch.bindings.size());
    next_params = next_params.subspan(dispatch.params.size());
  }
  if (dispatches.empty()) return;
  if (profiler != nullptr) {
    profiler->submit(dispatches, plan.profiled_tasks, graph, device);
  } else {
    device.submit(dispatches);
  }
}

/// The data that node `number` overwrites, if it is an update in place.
const graph::Data* updated_data(const Plan& plan, const Snapshot& graph, int number) {
  const bool updates = graph.as<graph::Scatter>(number) || graph.as<graph::Result>(number);
  return updates ? graph.as<graph::Data>(plan.identities[number]) : nullptr;
}

bool updates_data(const Plan& plan, const Snapshot& graph) {
  for (int number = 0; number < graph.size(); ++number) {
    if (updated_data(plan, graph, number) != nullptr) return true;
  }
  return false;
}

/// A run that stopped part way leaves what it updates in place neither old nor new, and a second
/// run would update it twice.
void mark_updated_data_lost(const Plan& plan, const Snapshot& graph) {
  for (int number = 0; number < graph.size(); ++number) {
    const graph::Data* data = updated_data(plan, graph, number);
    if (data != nullptr) data->storage->faults = {record_of_lost_values()};
  }
}

Storages results_of(const Plan& plan, const Buffers& buffers, const FaultFlow& faults) {
  Storages storages;
  storages.reserve(plan.results.size());
  for (const Plan::Result& result : plan.results) {
    storages.push_back(
        std::make_shared<Storage>(Storage{buffers[result.slot], faults.of(result.node)}));
  }
  return storages;
}

void update_graph(const Plan& plan, const Snapshot& graph, Storages storages) {
  // Dropping inputs frees nodes that the snapshot still points to, so that comes last.
  std::vector<std::vector<graph::NodePtr>> dropped;
  dropped.reserve(plan.results.size());
  for (size_t i = 0; i < plan.results.size(); ++i) {
    graph::Node& node = *graph.entries[plan.results[i].node].node;
    node.primitive = graph::Data{std::move(storages[i])};
    node.depth = 0;
    dropped.push_back(std::move(node.inputs));
  }
  for (const int number : plan.still_pending) {
    graph::Node& node = *graph.entries[number].node;
    node.measure_depth();
    node.needed_before = !node.inputs.empty() && !graph.as<graph::View>(number);
  }
}

}  // namespace

void queue_plan(const Plan& plan, const Snapshot& graph, backend::Device& device,
                Profiler* profiler, const std::function<void(Storages)>& take_results) {
  const Uninterrupted whole(is_interruptible() && updates_data(plan, graph));
  const Buffers buffers = fill_slots(plan, graph, device);
  const auto fault_buffer = plan.fault_slot < 0 ? nullptr : buffers[plan.fault_slot][0];
  if (fault_buffer) {
    const kernels::Fault none;
    device.write(*fault_buffer, 0, std::as_bytes(std::span(&none, 1)));
  }
  try {
    submit(plan, graph, buffers, device, profiler);
    const auto record = fault_buffer ? read_fault(device, fault_buffer, graph[0].engine) : nullptr;
    take_results(results_of(plan, buffers, FaultFlow(graph, record)));
  } catch (const backend::NothingQueued&) {
    throw;
  } catch (...) {
    mark_updated_data_lost(plan, graph);
    throw;
  }
}

void run_plan(const Plan& plan, const Snapshot& graph, backend::Device& device,
              Profiler* profiler) {
  queue_plan(plan, graph, device, profiler,
             [&](Storages storages) { update_graph(plan, graph, std::move(storages)); });
}

}  // namespace weft::plan
