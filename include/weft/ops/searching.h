#pragma once

// Sorting and searching. Sorts are stable, with NaN larger than every number.

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/ops/operand.h"

namespace weft {

Array argsort(const Array& x, int axis = -1, bool descending = false);
Array sort(const Array& x, int axis = -1, bool descending = false);

struct TopK {
  Array values;
  Array indices;
};
/// The `k` largest (or smallest) along `axis`, best first.
TopK top_k(const Array& x, int64_t k, int axis = -1, bool largest = true);

enum class Side : uint8_t { left, right };
/// Where `values` would go in `sorted`, which has one axis: before equal elements, or after them.
/// If `sorted` is not in order, `sorter` holds the indices that put it in order.
Array searchsorted(const Array& sorted, const Operand& values, Side side = Side::left,
                   const std::optional<Array>& sorter = {});
/// Whether each of `elements` is among `candidates`.
Array isin(const Operand& elements, const Operand& candidates, bool invert = false);

// The shapes of these results depend on the data, so the calls wait for it.

/// The coordinates of the elements that are not zero, one array for each axis.
std::vector<Array> nonzero(const Array& x);

/// The distinct elements, in ascending order. No NaN equals another.
struct Unique {
  Array values;
  Array indices;          ///< Where each value first occurs in the flat array.
  Array inverse_indices;  ///< Each element's place in `values`, in the array's shape.
  Array counts;
};
/// Fields that are never read are never computed.
Unique unique_all(const Array& x);
Array unique_values(const Array& x);

}  // namespace weft
