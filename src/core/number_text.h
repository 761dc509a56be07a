#pragma once

// Numbers as NumPy writes them, with its default options.

#include <span>
#include <string>
#include <vector>

#include "weft/dtype.h"

namespace weft {

/// A float of type `dtype`, in the fewest digits that tell it from its neighbours.
std::string float_text(double value, DType dtype);

/// The floats of one array, in one notation and with their points aligned. Padded on the left to
/// the longest, they form a column.
std::vector<std::string> float_column(std::span<const double> values, DType dtype);

}  // namespace weft
