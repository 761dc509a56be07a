#pragma once

// What the bindings to other languages need besides the public headers.

#include <cstdint>

#include "ops/lost_device.h"
#include "weft/array.h"

namespace weft::ops {

/// `x` without the middle of each axis that is longer than `2 * count + 1`. One element is left in
/// the place of the middle, so a printer that keeps `count` at each end shows the two alike.
Array edge_items(const Array& x, int64_t count);

}  // namespace weft::ops
