#pragma once

// What the bindings of indexing, manipulation and searching share.

#include <vector>

#include "binding.h"

namespace weft::python {

using ArrayTuple = nb::typed<nb::tuple, Array, nb::ellipsis>;
ArrayTuple to_tuple(const std::vector<Array>& arrays);

/// `x` and its axis, where None stands for the only axis of the flattened array.
struct AlongAxis {
  AlongAxis(const Array& x, std::optional<int> given);

  Array array;
  int axis;
};

}  // namespace weft::python
