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

}  // namespace weft::python
