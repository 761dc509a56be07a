#pragma once

// What is known of an integer while a kernel is traced. It proves indices in range, so that their
// checks cost nothing, and lets division and shifts skip their edge cases.

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/scalar_ops.h"

namespace weft::kernel {

/// Only bools and integers of up to 32 bits are followed; the others keep `Range::any`.
struct Range {
  static Range any(DType dtype);
  static Range exactly(int64_t value);
  static constexpr bool follows(DType dtype) { return !is_floating(dtype) && dtype != i64; }

  std::optional<int64_t> known() const {
    return lowest == highest ? std::optional(lowest) : std::nullopt;
  }

  int64_t lowest = 0;
  int64_t highest = 0;
  int64_t multiple = 1;  ///< A power of two that divides it.
};

/// Of `op`'s result, which is of `dtype`, for arguments of types that are followed.
Range result_range(kernels::ScalarOp op, std::span<const Range> arguments, DType dtype);

}  // namespace weft::kernel
