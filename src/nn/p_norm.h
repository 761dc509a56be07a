#pragma once

#include "weft/ops/operand.h"

namespace weft::nn {

/// The `p`-norm along `axes`, which are kept, in the type that `x` is computed in.
Array p_norm(const Array& x, double p, const Axes& axes);

}  // namespace weft::nn
