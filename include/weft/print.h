#pragma once

#include <iosfwd>
#include <string>

#include "weft/array.h"

namespace weft {

/// The elements as NumPy's `str` shows them, with its default options. It waits for them. Of more
/// than 1,000 elements, only the three at each end of an axis are read and shown.
std::string to_string(const Array& x);
std::ostream& operator<<(std::ostream& stream, const Array& x);

}  // namespace weft
