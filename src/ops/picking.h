#pragma once

// The steps that indexing, searching and manipulation share. Each names the user's `operation` when
// it raises.

#include <string_view>

#include "weft/ops/indexing.h"

namespace weft::ops {

// In views.cpp

/// Entries of an axis. The step is 1 unless there are several.
struct Range {
  int64_t start = 0;
  int64_t step = 1;
  int64_t length = 0;
};
Range resolve_slice(std::string_view operation, const Slice& slice, int64_t size);

Array flattened(std::string_view operation, const Array& x);
/// The values of `x` in a node of their own, which is dense once it is evaluated.
Array copied(std::string_view operation, const Array& x);
/// `x`, or a copy if it shows memory that the application may change.
Array unshared(std::string_view operation, const Array& x);

// In indexing.cpp

void check_same_device(std::string_view operation, const Array& x, const Operand& other);

// In scatter.cpp

/// `put_along_axis`.
Array put(std::string_view operation, const Array& x, const Array& indices, const Operand& values,
          int axis);
/// `x` with `values` at the entries of `axis` that the flattened `positions` name. Those are
/// distinct, and not negative.
Array put_distinct(std::string_view operation, const Array& x, const Array& positions,
                   const Operand& values, size_t axis);

// In search.cpp

/// The i32 positions at which the flattened `mask` holds. It waits for their number.
Array true_positions(std::string_view operation, const Array& mask);

}  // namespace weft::ops
