#pragma once

// Sorting and searching. Sorts are stable, with NaN larger than every number.

#include <cstdint>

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

}  // namespace weft
