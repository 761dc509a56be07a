#pragma once

// The lazy graph. Nothing here checks arguments: that is the job of the array functions.

#include <atomic>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "graph/layout.h"
#include "kernels/job.h"

namespace weft::plan {
class Engine;
struct Storage;
}  // namespace weft::plan
namespace weft::kernels {
struct OpaqueCall;
}

namespace weft::graph {

struct Node;
using NodePtr = std::shared_ptr<Node>;

/// Values in device memory, in row-major order. Evaluating a node turns it into this.
struct Data {
  std::shared_ptr<plan::Storage> storage;
};

/// One value everywhere: `bits` of the node's compute type, already narrowed to its element type.
struct Constant {
  uint64_t bits = 0;
};

/// Each element's own position, as i32.
struct Iota {};

/// The input's elements at these positions of its row-major order.
struct View {
  Layout layout;
};

/// The input, with `before[axis]` zeros before it along each axis, and zeros after it up to the
/// node's shape.
struct Pad {
  Shape before;
};

/// A scalar operation of one to three inputs, all of the node's shape.
struct Apply {
  kernels::ScalarOp op;
};

/// Reduces the input's last `axes` axes, which hold at least one element. The node's shape is that
/// of the others. The node may have any float type when it sums floats.
struct Reduce {
  kernels::ReduceOp op;
  int axes = 0;
};

/// (batch..., m, k) and (batch..., n, k), of one type and with k > 0, give (batch..., m, n). The
/// node has that type, or f32 for 16-bit floats, or i32 for i8. Not for bool.
struct Matmul {};

/// Inputs: source, indices. The indices (any integer type) have the node's shape, and so has the
/// source, but for `axis`, which is not empty.
struct Gather {
  int axis = 0;
  bool wraps = true;  ///< Negative indices count from the end.
  /// Other axes along which the indices are known to repeat. It only speeds up the gradient.
  kernels::AxisSet repeated = 0;
};

/// Inputs: target, indices, values and perhaps a bool mask. The last three share a shape, which is
/// the target's but for `axis`. Where the mask holds, the indices along `axis` must be distinct.
struct Scatter {
  int axis = 0;
  bool wraps = true;
};

/// Inputs: the pieces, of the node's type.
struct Concat {
  int axis = 0;
};

/// The i32 positions that sort the input's last axis stably, cut to the node's last size.
struct Sort {
  bool descending = false;
};

/// Running sums or products along the last axis. Not for bool.
struct Scan {
  kernels::ReduceOp op = kernels::ReduceOp::sum;
};

/// Inputs, the first three of one type (f32, f16, bf16 or f64) and none empty:
///   queries (batch, kv heads, group, queries, size)
///   keys (batch, kv heads, keys, size)
///   values (batch, kv heads, keys, value size)
///   key length: one i32
///   perhaps a mask (batch, kv heads, group, queries, keys), bool or float
/// The node is (batch, queries, kv heads, group, value size), the order that the next layer reads.
/// Both sizes are at most `attention_max_size`.
using Attention = kernels::Attention;
inline constexpr int64_t attention_max_size = 256;

/// A kernel that the planner does not look into. Inputs: the arrays that it reads, those that its
/// results start as, and a constant for each scalar. Only its results use it, and it has no values.
struct Call {
  std::shared_ptr<const kernels::OpaqueCall> kernel;
  /// They are all computed together, so a walk that meets one must find the others.
  std::vector<std::weak_ptr<Node>> results;
};

/// One of the results of its input, a Call.
struct Result {
  int index = 0;
};

using Primitive = std::variant<Data, Constant, Iota, View, Pad, Apply, Reduce, Matmul, Gather,
                               Scatter, Concat, Sort, Scan, Attention, Call, Result>;

/// Kernels count elements in 32 bits. Only a view may have more, by broadcasting.
inline constexpr int64_t max_elements = INT32_MAX;
/// What broadcasting may reach before positions overflow.
inline constexpr int64_t max_view_elements = int64_t{1} << 60;

/// The shape, type and engine never change. The rest belongs to the engine, under its lock, so the
/// array functions must not look at it.
struct Node {
  Node(std::shared_ptr<plan::Engine> owner, Primitive what, const Shape& sizes, DType type,
       std::vector<NodePtr> arguments);
  /// Frees a long chain in a loop, not by recursion.
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  uint64_t bytes() const { return static_cast<uint64_t>(shape.elements()) * itemsize(dtype); }
  /// Sets `depth` from the inputs'.
  void measure_depth();

  const Shape shape;
  const DType dtype;
  const std::shared_ptr<plan::Engine> engine;

  Primitive primitive;
  std::vector<NodePtr> inputs;
  /// The longest chain of work below this node that was pending when it was last measured.
  std::atomic<uint32_t> depth = 0;
  /// Its values are in memory that the application can see and change, or it is a view of such a
  /// node. That memory is never reused, and work on it is queued at once.
  std::atomic<bool> external = false;
  /// It depends on the inputs of a function that is being compiled, and so has no values.
  bool symbolic = false;
  /// How many views of views ended here when it was made, since the last that was shortened.
  uint8_t views_in_a_row = 0;
  /// Not 0 if a backward pass made it. Later stages run later, so that activations die in turn.
  uint32_t stage = 0;
  /// An evaluation fused it away while it was still held, so the next one stores it.
  bool needed_before = false;
  /// Scratch for walking the graph: the walk that last saw this node, and its number in that walk.
  uint64_t walk = 0;
  int number = 0;
};

}  // namespace weft::graph
