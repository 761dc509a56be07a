#pragma once

// What the planner and the kernels take for granted of a node. The array functions cannot break
// these rules, but a file can.

#include <span>
#include <string>

#include "export/program.h"

namespace weft::exported {

/// What is wrong with a shape, or nothing. Until this passes, `Shape::elements` may overflow.
std::string shape_fault(const Shape& shape, int64_t max_elements);

/// Checks the nodes of one graph, in order.
class Rules {
 public:
  /// What is wrong with the last node, as in "must have 2 inputs", or nothing. Its inputs are among
  /// the others, which have passed.
  std::string fault_of_last(std::span<const Node> nodes);

 private:
  /// The planner walks down a chain of views for each of their users, and recursively down a chain
  /// of nibbles, so both are bounded.
  struct Chain {
    int views = 0;
    bool ends_in_nibble = false;
  };
  std::string extend_chains(const Node& node);

  std::vector<Chain> chains_;
  double work_ = 0;
};

}  // namespace weft::exported
