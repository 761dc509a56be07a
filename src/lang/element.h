#pragma once

// How the element types of arrays appear in a kernel. Narrow types are widened as they are loaded,
// and what a device lacks is lowered here, once, to operations on words.

#include <span>
#include <vector>

#include "lang/trace.h"

namespace weft::lang {

/// The type that elements are computed in: f32 for f16 and bf16, i32 for i8, u32 for u8.
Type compute_type(DType dtype);

/// `value`, which is of `compute_type(dtype)`, as it would be after a store and a load: 16-bit
/// floats round and 8-bit integers wrap. No shader compiler can remove this rounding.
Value narrow(Value value, DType dtype);

/// The elements that `words` hold, low bits first.
std::vector<Value> unpack(std::span<const Value> words, DType dtype);
/// The reverse. A last word that is not filled is padded with zeros.
std::vector<Value> pack(std::span<const Value> elements, DType dtype);

}  // namespace weft::lang
