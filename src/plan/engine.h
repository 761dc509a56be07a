#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "plan/plan.h"
#include "plan/storage.h"

namespace weft::plan {

/// Evaluates the graphs of one device. Its lock covers planning and queueing, never waiting for a
/// result.
class Engine {
 public:
  explicit Engine(std::shared_ptr<backend::Device> device);

  backend::Device& device() const { return *device_; }
  DeviceCounters counters();
  Options options();
  /// The device's, less what the options turn off.
  backend::Capabilities capabilities();
  /// Also reads the winners of tuning again.
  void set_options(const Options& options);

  std::shared_ptr<Storage> upload(std::span<const std::byte> bytes);

  /// Compiles a call's kernel ahead of any plan, so that an error in it belongs to no graph.
  void compile(const kernels::OpaqueCall& call);

  /// Queues the work for `outputs`, and does not wait for it.
  void evaluate(std::span<const graph::NodePtr> outputs);
  std::shared_ptr<Download> download(const graph::NodePtr& node);
  Explanation explain(std::span<const graph::NodePtr> outputs);

  /// Makes a view of views one view, as far as their layouts allow.
  void shorten(graph::Node& view);

  /// Whether so much is pending below `node` that it should be queued before more is added.
  bool has_backlog(const graph::Node& node) const;

 private:
  friend class Routine;

  void count(const Plan& plan);
  void evaluate_locked(std::span<const graph::NodePtr> outputs);
  std::shared_ptr<const Plan> plan_for(const Snapshot& graph, bool profiled);

  // First, so that it outlives the programs in the caches.
  std::shared_ptr<backend::Device> device_;
  std::mutex mutex_;
  Options options_;
  uint64_t generation_ = 0;             ///< Of the options: plans from an earlier one are stale.
  backend::Capabilities capabilities_;  ///< The device's, less what the options turn off.
  KernelCache kernels_;
  LruCache<std::shared_ptr<const Plan>> plans_;
  Key key_;  ///< Kept for its memory.
  DeviceCounters counters_;
  std::atomic<uint64_t> bytes_uploaded_ = 0;  ///< Since the last evaluation.
};

}  // namespace weft::plan
