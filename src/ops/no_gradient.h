#pragma once

#include <string_view>

#include "weft/array.h"

namespace weft::ops {

/// Raises if a gradient will be asked of `x`, whose values `operation` takes out of Weft's sight.
void require_no_gradient(std::string_view operation, const Array& x);

}  // namespace weft::ops
