#pragma once

#include <cstdint>
#include <optional>

#include "weft/shape.h"

namespace weft::graph {

/// Maps coordinates to the position `offset + Σ coordinate[axis] * strides[axis]`.
struct Layout {
  Shape strides;
  int64_t offset = 0;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Row-major order.
Layout dense_layout(const Shape& shape);
bool is_dense(const Shape& shape, const Layout& layout);

/// An axis that must become (size / factor, factor) before two layouts can be composed.
struct Split {
  size_t axis = 0;
  int64_t factor = 0;
};

struct Composition {
  std::optional<Layout> layout;
  std::optional<Split> split;  ///< May be set when `layout` is not.
};

/// `outer` picks positions in the row-major order of `inner_shape`, and `inner` maps those on. This
/// finds the single layout over `outer_shape` that does both, if there is one.
Composition compose(const Shape& outer_shape, const Layout& outer, const Shape& inner_shape,
                    const Layout& inner);

}  // namespace weft::graph
