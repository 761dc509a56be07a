#pragma once

// The types that an elementwise function refuses. Each gives `dtype` back, or raises TypeError.

#include <string_view>

#include "core/format.h"

namespace weft::ops {

inline DType require_number(std::string_view operation, DType dtype) {
  if (dtype != boolean) return dtype;
  fail<TypeError>("{}: bool is not supported. Use the logical functions, or convert with astype.",
                  operation);
}

inline DType require_bits(std::string_view operation, DType dtype) {
  if (!is_floating(dtype)) return dtype;
  fail<TypeError>("{}: {} is not an integer type or bool. Convert with astype.", operation, dtype);
}

}  // namespace weft::ops
