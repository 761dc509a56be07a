#pragma once

// Values in flight are lanes: 4 or 8 bytes of an element's compute type, a bool being 0 or ~0.

#include <cstdint>
#include <type_traits>

#include "backend/cpu/strip_function.h"
#include "weft/dtype.h"

namespace weft::kernels::cpu {

/// The most lanes that are evaluated at once.
inline constexpr auto strip_length = static_cast<int64_t>(backend::cpu::strip_length);

constexpr int64_t lane_size(DType dtype) { return itemsize(dtype) == 8 ? 8 : 4; }

/// The element type whose memory looks like the lanes of `dtype`.
constexpr DType lane_dtype(DType dtype) {
  switch (dtype) {
    case boolean:
    case u8: return u32;
    case i8: return i32;
    case f16:
    case bf16: return f32;
    default: return dtype;
  }
}

/// Calls `body` with a zero of the C++ type of the lanes of `dtype`.
template <class Body>
auto with_lane_type(DType dtype, const Body& body) {
  switch (lane_dtype(dtype)) {
    case u32: return body(uint32_t{});
    case i32: return body(int32_t{});
    case i64: return body(int64_t{});
    case f64: return body(double{});
    default: return body(float{});
  }
}

/// What running sums of `T` are carried in: doubles for accuracy, unsigned integers to wrap.
template <class T>
using SumOf = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;

}  // namespace weft::kernels::cpu
