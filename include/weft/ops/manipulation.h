#pragma once

// Reshaping, reordering and joining.

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/ops/operand.h"

namespace weft {

// Views: none of these moves data.

/// One size may be -1.
Array reshape(const Array& x, const Shape& shape);
Array permute_dims(const Array& x, const std::vector<int>& axes);
Array swapaxes(const Array& x, int first, int second);
Array matrix_transpose(const Array& x);
Array broadcast_to(const Array& x, const Shape& shape);
Array expand_dims(const Array& x, int axis);
/// With the default `Axes`, drops every axis of size 1.
Array squeeze(const Array& x, const Axes& axes);
Array flip(const Array& x, const Axes& axes = {});
/// `x[start:stop:step]` along one axis, by Python's rules.
Array slice(const Array& x, int axis, std::optional<int64_t> start, std::optional<int64_t> stop,
            int64_t step = 1);

// Copies

Array concat(const std::vector<Array>& arrays, int axis = 0);
Array stack(const std::vector<Array>& arrays, int axis = 0);

}  // namespace weft
