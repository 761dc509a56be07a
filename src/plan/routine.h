#pragma once

#include <functional>
#include <map>
#include <optional>

#include "plan/engine.h"

namespace weft::plan {

/// An array whose values are at hand, as a routine takes it.
struct Input {
  /// Queues what is pending below the nodes, which may be on several devices.
  static std::vector<Input> prepare(std::span<const graph::NodePtr> nodes);

  /// Adds all that a plan depends on: everything but the values.
  void describe(Key& key) const;
  /// The same without values: `source` is symbolic, and `array` is it or a view of it.
  Input placeholder() const;

  graph::NodePtr array;
  graph::NodePtr source;                ///< Data, or a constant: `array` or what that views.
  std::optional<graph::Layout> layout;  ///< The view's.
  std::optional<uint64_t> constant;     ///< The constant's bits.
  bool is_shared = false;               ///< It was given as external memory.
};

/// A graph that is kept, with its plan, to run again on other inputs. It has nodes of its own, so
/// what becomes of those that it was made from does not change it.
class Routine {
 public:
  struct Argument {
    graph::NodePtr data;  ///< Null for a constant.
    uint64_t bits = 0;
    /// One holder beside this one gives the data up, so it may be updated in place.
    bool is_replaced = false;
  };

  /// `outputs` are on one device. Pending work below them that `belongs` denies is done now, once.
  Routine(std::span<const graph::NodePtr> placeholders, std::span<const graph::NodePtr> outputs,
          const std::function<bool(const graph::Node&)>& belongs);

  /// Takes an argument for each placeholder, queues the work, and gives the outputs.
  std::vector<graph::NodePtr> run(std::span<const Argument> arguments);

 private:
  friend struct Input;
  static Input prepare_locked(const graph::NodePtr& node);
  static void prepare(Engine& engine, std::span<const graph::NodePtr> nodes,
                      std::vector<Input>& inputs);

  void finish_outside_work(std::span<const graph::NodePtr> outputs,
                           const std::function<bool(const graph::Node&)>& belongs);
  void copy_graph(std::span<const graph::NodePtr> placeholders,
                  std::span<const graph::NodePtr> outputs);
  const Plan& plan_for(std::span<const Argument> arguments, bool profiled);
  void bind(std::span<const Argument> arguments) const;
  void unbind() const;
  std::vector<graph::NodePtr> outputs_from(const Plan& plan,
                                           std::vector<std::shared_ptr<Storage>> storages,
                                           std::span<const Argument> arguments) const;

  std::shared_ptr<Engine> engine_;
  std::vector<graph::NodePtr> placeholders_;  ///< Null where one is not used.
  std::vector<graph::NodePtr> outputs_;
  /// The places of the arguments that are also outputs, or that outputs view, by placeholder.
  std::map<const graph::Node*, size_t> passed_through_;
  /// The data that the function captured, by its copy here. Holding it keeps it from being reused.
  std::map<const graph::Node*, graph::NodePtr> captured_;
  std::optional<Snapshot> graph_;
  uint64_t generation_ = 0;
  /// By whether it is profiled, and by the arguments that it may overwrite.
  std::map<std::pair<bool, std::vector<int>>, std::shared_ptr<const Plan>> plans_;
};

}  // namespace weft::plan
