#pragma once

// The scalar operations. Each is one row of a table, written in the kernel language, and so runs
// the same on every back end.

#include <cstdint>
#include <span>
#include <string_view>

#include "lang/element.h"

namespace weft::kernels {

/// The arguments share one type, but for the condition of `where`, the place of `random_bits`, and
/// where a comment gives their types.
enum class ScalarOp : uint8_t {
  cast,
  demote,  ///< An f32 as a 16-bit float. Unlike a cast, it is rounded only when it is stored.
  where,

  // Of any type.
  add,
  multiply,
  maximum,
  minimum,
  equal,
  not_equal,
  less,
  less_equal,

  // Of integers and floats.
  subtract,
  negative,
  abs,
  sign,
  floor_divide,
  remainder,
  pow,

  // Of integers; the first four of bool too.
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  bitwise_invert,
  shift_left,
  shift_right,

  // Of floats.
  divide,
  reciprocal,
  sqrt,
  rsqrt,
  exp,
  rough_exp,  ///< Of an f32, to about 3 + 3|x| ulp: for results that are rounded to 16 bits.
  expm1,
  log,
  log1p,
  log2,
  log10,
  logaddexp,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  hypot,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  sigmoid,
  erf,
  normal_cdf,  ///< Within an absolute error, as GELU needs it.
  floor,
  ceil,
  trunc,
  round,
  isnan,
  isinf,
  isfinite,
  signbit,
  copysign,
  nextafter,

  random_bits,   ///< The u32 at place `c` of the stream whose key has the u32 words `a` and `b`.
  random_below,  ///< An integer below `a` from the random bits `b` and `c`, all read as unsigned.

  // Of quantised weights.
  join_halves,  ///< The u32 with the f16 `a` in its low half, and the f16 `b` in its high half.
  nibble,       ///< The low four bits of the u8 `a` if the i32 `b` is 0; the high ones if it is 1.
  dequantize,   ///< The u8 `a` times the low f16 of the u32 `b`, plus its high f16. Not rounded.
};

std::string_view to_string(ScalarOp op);

/// Roughly the instructions that it takes; 1 for an addition.
int cost(ScalarOp op);

/// Traces `op`. Each argument is of its `compute_type`; `input` is the element type of the last
/// one, and `output` that of the result. Integers come back wrapped to `output`; 16-bit floats are
/// not rounded, except by `cast`.
lang::Value apply(ScalarOp op, std::span<const lang::Value> arguments, DType input, DType output);

}  // namespace weft::kernels
