#pragma once

// What a function does while it is traced, beside building its graph.

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <unordered_set>

#include "ops/internals.h"
#include "weft/random.h"

namespace weft {

struct Variable::Place {
  std::mutex mutex;
  Array value;
};

namespace ops {

/// The record of one run of a function, on this thread, for as long as it lives.
class Trace {
 public:
  /// A variable that the function touched.
  struct State {
    Variable variable;
    bool was_read = false;       ///< Before it was written.
    graph::NodePtr placeholder;  ///< For the value that was read, if it held one.
    std::string signature;       ///< Of that value.
    bool was_written = false;
    Array value;  ///< What the function would read now.
  };

  /// A key that is drawn from the process's sequence, or folded from one that is.
  struct RandomKey {
    random::Key key;
    int parent = -1;
    uint64_t index = 0;
  };

  /// The two constants that carry a key to a kernel.
  struct KeyUse {
    int key = 0;
    std::array<graph::NodePtr, 2> halves;
  };

  Trace();
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  static Trace* current();

  void note(const graph::NodePtr& node);
  bool made(const graph::Node& node) const { return made_.contains(&node); }

  /// Whether the node would be external if the function were not being traced.
  bool is_shared(const graph::NodePtr& node) const {
    return node->external || shared_.contains(node);
  }
  void set_shared(const graph::NodePtr& node, bool shared);

  Array read(const Variable& variable);
  void write(const Variable& variable, Array value);

  void note_drawn_key(random::Key key) { add_key({key}); }
  void note_folded_key(random::Key parent, uint64_t index, random::Key key);
  void note_key_use(random::Key key, const std::array<Array, 2>& halves);

  /// In the order in which their places are locked.
  std::map<Internals::Place*, State> variables;
  std::vector<RandomKey> keys;
  std::vector<KeyUse> key_uses;
  std::vector<std::function<bool()>> conditions;

 private:
  /// -1 for a key that is the same in every call.
  int find_key(random::Key key) const;
  void add_key(const RandomKey& key);

  std::unordered_set<const graph::Node*> made_;
  std::unordered_set<graph::NodePtr> shared_;
  std::map<uint64_t, int> key_numbers_;  ///< By their bits.
};

/// What the variable holds, whatever a trace or a tape would make of it.
Array stored_value(const Variable& variable);

/// Hides this thread's trace while it lives, for making what must outlast the trace.
class Untraced {
 public:
  Untraced();
  ~Untraced();
  Untraced(const Untraced&) = delete;
  Untraced& operator=(const Untraced&) = delete;

 private:
  Trace* hidden_;
};

}  // namespace ops
}  // namespace weft
