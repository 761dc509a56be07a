#pragma once

#include <optional>
#include <string_view>

#include "weft/ops/operand.h"

namespace weft::ops {

/// `x` with `before[axis]` and `after[axis]` entries of `fill` (by default zeros) around each axis.
/// A negative count cuts entries off. It fuses like a view, so a window that slides over the result
/// reads `x` itself.
Array padded(std::string_view operation, const Array& x, const Shape& before, const Shape& after,
             const std::optional<Scalar>& fill = {});

}  // namespace weft::ops
