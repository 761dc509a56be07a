#include "plan/engine.h"

#include "backend/forks.h"
#include "backend/loss.h"
#include "core/interrupt.h"
#include "plan/outputs.h"
#include "plan/run.h"
#include "plan/winners.h"

namespace weft::plan {
namespace {

/// Roughly the bytes that cached plans may hold, with the kernels that they keep alive.
constexpr size_t plan_cache_bytes = 16 << 20;
constexpr size_t bytes_per_dispatch = 4096;

/// Deeper than any model's forward pass, which should stay one plan.
constexpr uint32_t max_depth = 16384;
/// A chain that keeps taking in new data holds all of it, so it is cut much sooner.
constexpr uint32_t max_depth_with_uploads = 64;
constexpr uint64_t max_bytes_uploaded = 256 << 20;

}  // namespace

Engine::Engine(std::shared_ptr<backend::Device> device)
    : device_(std::move(device)), plans_(plan_cache_bytes) {
  set_options(Options::from_environment());
}

DeviceCounters Engine::counters() {
  const BlockingLock lock(mutex_);
  return counters_;
}

Options Engine::options() {
  const BlockingLock lock(mutex_);
  return options_;
}

backend::Capabilities Engine::capabilities() {
  const BlockingLock lock(mutex_);
  return capabilities_;
}

void Engine::set_options(const Options& options) {
  const BlockingLock lock(mutex_);
  options_ = options;
  capabilities_ = device_->capabilities();
  capabilities_.prefers_short_code =
      device_->info().kind == DeviceKind::software_gpu && !options.unrolls_everywhere;
  if (!options.subgroups) capabilities_.features.subgroup_size = 0;
  if (!options.tiles || !options.subgroups) capabilities_.features.tiles.clear();
  plans_.clear();
  ++generation_;
  kernels_.set_choices(
      {options.tuning ? load_winners(device_->info()) : Winners(), options.candidate});
}

std::shared_ptr<Storage> Engine::upload(std::span<const std::byte> bytes) try {
  backend::require_own_driver(device_->info());
  const Blocking blocking;
  auto storage = std::make_shared<Storage>(Storage{allocate_pages(*device_, bytes.size())});
  write_pages(*device_, storage->pages, 0, bytes);
  bytes_uploaded_ += bytes.size();
  return storage;
} catch (const std::bad_alloc&) {
  backend::fail_for_host_memory("asarray");
}

void Engine::shorten(graph::Node& view) {
  const BlockingLock lock(mutex_);
  shorten_view(view);
  view.measure_depth();
}

bool Engine::has_backlog(const graph::Node& node) const {
  return node.depth > (bytes_uploaded_ > max_bytes_uploaded ? max_depth_with_uploads : max_depth);
}

std::shared_ptr<const Plan> Engine::plan_for(const Snapshot& graph, bool profiled) {
  graph.write_key(key_);
  key_.add(profiled);
  const std::string_view key = key_.view();
  if (const auto* known = plans_.find(key)) return *known;

  PlanWithTasks planned = make_plan(graph, capabilities_, options_, kernels_);
  if (profiled) planned.plan.profiled_tasks = std::move(planned.tasks);
  auto plan = std::make_shared<const Plan>(std::move(planned.plan));
  ++counters_.plans_built;
  counters_.kernels_compiled += KernelCache::compile(plan->kernels, *device_);
  const size_t weight = key.size() + bytes_per_dispatch * (plan->dispatches.size() + 1);
  if (options_.plan_cache) plans_.insert(std::string(key), plan, weight);
  return plan;
}

void Engine::compile(const kernels::OpaqueCall& call) {
  const BlockingLock lock(mutex_);
  counters_.kernels_compiled += KernelCache::compile(kernels_.recipe(call)->kernels, *device_);
}

void Engine::count(const Plan& plan) {
  counters_.dispatches += plan.dispatches.size();
  for (const Plan::Dispatch& dispatch : plan.dispatches) counters_.barriers += dispatch.barrier;
}

void Engine::evaluate_locked(std::span<const graph::NodePtr> outputs) try {
  backend::require_own_driver(device_->info());
  for (const graph::NodePtr& output : outputs) require_values(*output);
  bytes_uploaded_ = 0;
  if (const std::vector<graph::NodePtr> nodes = nodes_to_store(outputs); !nodes.empty()) {
    const Snapshot graph(nodes);
    const std::shared_ptr<Profiler> profiler = Profiler::active();
    const std::shared_ptr<const Plan> plan = plan_for(graph, profiler != nullptr);
    run_plan(*plan, graph, *device_, profiler.get());
    count(*plan);
  }
  for (const graph::NodePtr& output : outputs) output->measure_depth();
} catch (const std::bad_alloc&) {
  backend::fail_for_host_memory("eval");
}

void Engine::evaluate(std::span<const graph::NodePtr> outputs) {
  const BlockingLock lock(mutex_);
  evaluate_locked(outputs);
}

std::shared_ptr<Download> Engine::download(const graph::NodePtr& node) {
  if (node->shape.elements() == 0) return std::make_shared<Download>();
  const BlockingLock lock(mutex_);
  require_values(*node);
  const graph::NodePtr dense = dense_form(node);
  evaluate_locked({&dense, 1});

  const auto* view = std::get_if<graph::View>(&dense->primitive);
  const Storage& storage =
      *std::get<graph::Data>((view != nullptr ? dense->inputs[0] : dense)->primitive).storage;
  const uint64_t offset = view != nullptr ? view->layout.offset * itemsize(node->dtype) : 0;
  return std::make_shared<Download>(*device_, storage, offset, node->bytes());
}

Explanation Engine::explain(std::span<const graph::NodePtr> outputs) {
  const BlockingLock lock(mutex_);
  const std::vector<graph::NodePtr> nodes = nodes_to_store(outputs);
  const Snapshot graph(nodes);
  return describe(make_plan(graph, capabilities_, options_, kernels_), graph);
}

}  // namespace weft::plan
