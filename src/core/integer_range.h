#pragma once

#include <cstdint>

#include "weft/dtype.h"

namespace weft {

struct IntegerRange {
  int64_t lowest = 0;
  int64_t highest = 0;

  constexpr bool holds(int64_t value) const { return lowest <= value && value <= highest; }
};

/// The values of an integer type, or of bool.
constexpr IntegerRange integer_range(DType dtype) {
  switch (dtype) {
    case boolean: return {0, 1};
    case u8: return {0, UINT8_MAX};
    case i8: return {INT8_MIN, INT8_MAX};
    case u32: return {0, UINT32_MAX};
    case i32: return {INT32_MIN, INT32_MAX};
    default: return {INT64_MIN, INT64_MAX};
  }
}

}  // namespace weft
