#pragma once

#include "weft/array.h"

namespace weft::ops {

/// f32 when autocast is off.
DType autocast_type();

/// `x`, which may be undefined, as an operand of a product.
Array autocast(const Array& x);

}  // namespace weft::ops
