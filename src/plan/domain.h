#pragma once

#include <optional>
#include <vector>

#include "graph/layout.h"
#include "kernels/job.h"

namespace weft::plan {

/// The box of coordinates of a job that is being fused, with every layout over it. Axes are added
/// and split as fusion goes on, so layouts are named by handles, which stay valid.
class Domain {
 public:
  using Handle = int;

  explicit Domain(const Shape& shape) : shape_(shape) {}

  const Shape& shape() const { return shape_; }
  kernels::AxisSet inner() const { return inner_; }
  int64_t extent(kernels::AxisSet axes) const;

  Handle add(graph::Layout layout);
  const graph::Layout& operator[](Handle handle) const { return layouts_[handle]; }

  /// The axes, of more than one element, along which the layout moves, and those where it does not.
  kernels::AxisSet moving(Handle handle) const;
  kernels::AxisSet still(Handle handle) const;

  /// Follows `handle` through `layout`, a layout over `shape`, splitting axes if that takes it.
  std::optional<Handle> compose(Handle handle, const Shape& shape, const graph::Layout& layout);

  void set_inner(kernels::AxisSet axes) { inner_ = axes; }
  /// Appends an inner axis, along which no existing layout moves.
  void add_inner(int64_t size);
  /// The layout that walks, along the inner axes, the row at which `rows` points. `rows` does not
  /// move along them, and counts whole rows.
  Handle along_rows(Handle rows);

 private:
  void split(const graph::Split& cut);

  Shape shape_;
  kernels::AxisSet inner_ = 0;
  std::vector<graph::Layout> layouts_;
};

}  // namespace weft::plan
