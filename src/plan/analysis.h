#pragma once

#include <set>
#include <vector>

#include "plan/snapshot.h"

namespace weft::plan {

/// What fusion knows about each node of a snapshot. Views are looked through.
class Analysis {
 public:
  struct Facts {
    int uses = 0;
    int matvec_uses = 0;  ///< As the short operand of a matvec.
    /// The cost of the chain of one-input operations that ends here; 0 if this is not one.
    int chain_cost = 0;
    bool follows_reduce = false;  ///< Through elementwise operations alone.
    bool follows_matmul = false;
    /// Its values will be in memory. Fusion sets this on whatever it decides to load.
    bool stored = false;
    /// The axis whose neighbours lie together in what it is computed from; -1 for none.
    int innermost = -1;
    bool reordered = false;
  };

  /// A node in memory, and where the elements of some view of it are.
  struct Location {
    int node = 0;
    graph::Layout layout;
  };

  /// The `row_major` nodes are never reordered.
  Analysis(const Snapshot& snapshot, const std::set<int>& row_major);

  const Snapshot& graph() const { return graph_; }
  const Facts& operator[](int node) const { return facts_[node]; }

  /// The node under a chain of views.
  int base(int node) const { return bases_[node]; }
  /// Constants and iotas, which a kernel makes without reading anything.
  bool is_generated(int node) const;
  /// A step from quantised weights to their values. It is cheap, and a job always has room for it.
  bool decodes(int node) const;
  /// Cheaper to compute in each kernel that needs it than to store.
  bool is_cheap(int node) const { return facts_[node].chain_cost > 0; }

  /// A temporary keeps the innermost axis of its inputs, so a chain of convolutions stays with its
  /// channels last, and no kernel on the way transposes.
  bool is_reordered(int node) const { return facts_[node].reordered; }
  /// Where the elements of a stored node are.
  graph::Layout storage(int node) const;
  /// A consumer cannot follow the node's order, so the steps that are being made are void.
  void reject_order(int node) { rejected_.insert(node); }
  const std::set<int>& rejected_orders() const { return rejected_; }

  /// Puts a node's values in memory.
  void store(int node);
  /// `undo_stores` takes back every `store` since this was asked for.
  size_t stores_so_far() const { return newly_stored_.size(); }
  void undo_stores(size_t kept);

  /// For operands that cannot be fused: stores as little as gives `node` a place in memory.
  Location locate(int node);
  /// For opaque kernels: gives a stored node whose memory is `node`'s elements in row-major order.
  int store_densely(int node);

 private:
  void study_apply(int node, const graph::Apply& apply);
  bool could_end_producer(int node, int source) const;
  int find_innermost(int node) const;

  const Snapshot& graph_;
  std::vector<Facts> facts_;
  std::vector<int> bases_;
  std::set<int> rejected_;
  std::vector<int> newly_stored_;
};

}  // namespace weft::plan
