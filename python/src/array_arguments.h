#pragma once

#include <string_view>

#include "binding.h"
#include "core/format.h"

namespace weft::python {

/// The arrays of a call like `f(*arrays)`.
inline std::vector<Array> arrays_in(std::string_view operation, const nb::args& arguments) {
  std::vector<Array> arrays;
  for (const nb::handle argument : arguments) {
    if (!nb::isinstance<Array>(argument)) {
      fail<TypeError>("{}: {} is not a Weft array. Convert it with asarray.", operation,
                      python::type_name(argument));
    }
    arrays.push_back(nb::cast<Array>(argument));
  }
  return arrays;
}

/// None stands for a gradient that is left out.
using ArraysWithGaps = std::vector<std::optional<Array>>;

/// Each gap becomes an undefined array.
inline std::vector<Array> with_gaps(const ArraysWithGaps& arrays) {
  std::vector<Array> result;
  result.reserve(arrays.size());
  for (const std::optional<Array>& each : arrays) result.push_back(each.value_or(Array()));
  return result;
}

}  // namespace weft::python
