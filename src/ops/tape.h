#pragma once

// What a function computes from the arrays that it is differentiated for. The graph itself will not
// do: evaluation drops a node's inputs, and a function may read a value half way.

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "ops/gradient.h"
#include "ops/internals.h"

namespace weft::ops {

class Tape {
 public:
  /// One operation. It has a `rule`, or else the rule is its primitive's.
  struct Entry {
    std::string operation;
    graph::Primitive primitive;
    GradientRule rule;
    std::vector<Array> inputs;
    std::vector<Array> outputs;
    /// With a `rule`: the arrays that the outputs stand for, and then what else the rule needs.
    std::vector<Array> saved;
  };

  /// Entries whose values the backward pass computes again, so that they need not be kept.
  struct Checkpoint {
    size_t begin = 0;
    size_t end = 0;
  };

  /// This thread's operations go on the tape while it lives. Recordings nest.
  class Recording {
   public:
    explicit Recording(Tape& tape);
    ~Recording();
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
  };

  /// Marks the nodes that this thread makes as a backward pass's: see Node::stage.
  class BackwardPass {
   public:
    BackwardPass();
    ~BackwardPass();
    BackwardPass(const BackwardPass&) = delete;
    BackwardPass& operator=(const BackwardPass&) = delete;
    static void next_stage();

   private:
    uint32_t outer_;
  };

  /// Those that are recording on this thread, the outermost first.
  static std::span<Tape* const> active();
  static bool is_recording() { return !active().empty(); }
  static bool is_recording_anywhere();
  static uint32_t stage();

  // Each goes on the active tapes that follow one of its inputs.
  static void record(std::string_view operation, const graph::NodePtr& node);
  static void record(std::string_view operation, const graph::Node& call,
                     std::span<const Array> results);
  static void record(Entry entry);
  /// Tells other threads' tapes of an operation that they cannot record. They refuse its outputs.
  static void note_elsewhere(std::span<const Array> inputs, std::span<const Array> outputs);
  /// What the function sees of a variable that holds `value`.
  static Array read(const Variable& variable, Array value);

  /// A stand-in for `x`, whose uses are recorded. Other uses of `x` are not.
  Array watch(const Array& x);
  Array watch(const Variable& variable);

  /// Whether a gradient can flow from `x` to something that is watched.
  bool carries_gradient(const Array& x) const;
  /// If `x` depends on what is watched and yet carries no gradient, the operation that lost it.
  std::string_view lost_in(const Array& x) const;

  /// Raises if another thread computed `x` from what is watched.
  void require_own(std::string_view operation, const Array& x) const;

  std::vector<Entry> entries;
  std::vector<Checkpoint> checkpoints;  ///< In order, and apart.

 private:
  struct Watched {
    Array value;
    Array stand_in;
  };

  /// How an array depends on what is watched.
  struct Link {
    enum Kind : uint8_t { none, flows, lost, other_thread } kind = none;
    size_t lost_in = 0;  ///< The number of the entry.
  };

  struct Followed {
    Array array;  ///< Held, so that no other takes its address.
    Link link;
  };

  Link link_of(const Array& x) const;
  void follow(const Array& x, Link link);
  void add(const Entry& entry);

  mutable std::mutex mutex_;  ///< For `followed_`, which other threads use too.
  std::unordered_map<const graph::Node*, Followed> followed_;
  std::map<const Internals::Place*, Watched> variables_;
};

/// What tells arrays apart. Null for one that is undefined.
inline const graph::Node* address_of(const Array& x) {
  return x.defined() ? Internals::node(x).get() : nullptr;
}

/// The same values as another node, of which no tape knows.
Array untaped(const Array& x);

}  // namespace weft::ops
