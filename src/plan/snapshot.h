#pragma once

#include <span>
#include <vector>

#include "core/key.h"
#include "graph/node.h"

namespace weft::plan {

/// The pending graph below some outputs, numbered so that inputs come first. It is valid while the
/// engine's lock is held and no other snapshot is taken. A call is followed by all of its results.
struct Snapshot {
  struct Entry {
    graph::Node* node = nullptr;
    bool output = false;
    bool held = false;  ///< Something outside this graph refers to it.
  };

  explicit Snapshot(std::span<const graph::NodePtr> outputs);

  int size() const { return static_cast<int>(entries.size()); }
  const graph::Node& operator[](int number) const { return *entries[number].node; }
  int input(int number, size_t which) const { return (*this)[number].inputs[which]->number; }

  /// The node's primitive if it is a `P`, else null.
  template <class P>
  const P* as(int number) const {
    return std::get_if<P>(&(*this)[number].primitive);
  }

  /// The key is equal for two snapshots that one plan serves: all but the data and the constants'
  /// values.
  void write_key(Key& key) const;

  std::vector<Entry> entries;
  /// Nothing else here need hold these, and some stand in for results that were dropped.
  std::vector<graph::NodePtr> call_results;
};

}  // namespace weft::plan
