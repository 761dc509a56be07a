#pragma once

// Reading and writing by index. Negative indices count from the end.

#include <cstdint>

#include "weft/ops/operand.h"

namespace weft {

/// `indices` may have any shape, which takes the place of `axis`.
Array take(const Array& x, const Array& indices, int axis = 0);
Array take_along_axis(const Array& x, const Array& indices, int axis = -1);
/// `x` with `values` put at `indices`. Where indices repeat, the last one wins.
Array put_along_axis(const Array& x, const Array& indices, const Operand& values, int axis = -1);
/// `x` with `values` added at `indices`. Repeated indices all add, in a repeatable order.
Array add_along_axis(const Array& x, const Array& indices, const Operand& values, int axis = -1);
/// `length` entries of `axis` from `start`, which is a run-time value: a number or an array of one
/// integer, which cannot be negative. Changing it plans nothing.
Array dynamic_slice(const Array& x, int axis, const Operand& start, int64_t length);
/// `x` with `update` written along `axis` from `start`. It is done in place when nothing else
/// holds `x`, as in `cache = update_slice(cache, ...)`.
Array update_slice(const Array& x, const Array& update, int axis, const Operand& start);

}  // namespace weft
