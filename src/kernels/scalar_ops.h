#pragma once

// The scalar operations. Each is one row of a table, written in the kernel language, and so runs
// the same on every back end.

#include <cstdint>
#include <span>
#include <string_view>

#include "lang/element.h"

namespace weft::kernels {

enum class ScalarOp : uint8_t {
  cast,
  where,
  add,
  multiply,
  maximum,
  minimum,
};

std::string_view to_string(ScalarOp op);

/// Roughly the instructions that it takes; 1 for an addition.
int cost(ScalarOp op);

/// Traces `op`. Each argument is of its `compute_type`; `input` is the element type of the last
/// one, and `output` that of the result. Integers come back wrapped to `output`; 16-bit floats are
/// not rounded, except by `cast`.
lang::Value apply(ScalarOp op, std::span<const lang::Value> arguments, DType input, DType output);

}  // namespace weft::kernels
