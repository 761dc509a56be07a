#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace weft {

enum class DType : uint8_t { boolean, u8, i8, u32, i32, i64, f16, bf16, f32, f64 };

inline constexpr DType boolean = DType::boolean;
inline constexpr DType u8 = DType::u8;
inline constexpr DType i8 = DType::i8;
inline constexpr DType u32 = DType::u32;
inline constexpr DType i32 = DType::i32;
inline constexpr DType i64 = DType::i64;
inline constexpr DType f16 = DType::f16;
inline constexpr DType bf16 = DType::bf16;
inline constexpr DType f32 = DType::f32;
inline constexpr DType f64 = DType::f64;

/// Bytes in one element.
constexpr int itemsize(DType dtype) {
  switch (dtype) {
    case boolean:
    case u8:
    case i8: return 1;
    case f16:
    case bf16: return 2;
    case i64:
    case f64: return 8;
    default: return 4;
  }
}

constexpr bool is_floating(DType dtype) {
  return dtype == f16 || dtype == bf16 || dtype == f32 || dtype == f64;
}
constexpr bool is_integer(DType dtype) { return dtype != boolean && !is_floating(dtype); }

/// "f32", "bf16", "bool" and so on.
std::string_view to_string(DType dtype);

/// Reads the names that `to_string` gives, and NumPy's ("float32").
DType parse_dtype(std::string_view name);

/// The element type that holds the C++ type `T`.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8, "use float or double");
    return sizeof(T) == 4 ? f32 : f64;
  } else if constexpr (std::is_signed_v<T>) {
    static_assert(sizeof(T) != 2, "use int8_t, int32_t or int64_t");
    return sizeof(T) == 1 ? i8 : sizeof(T) == 4 ? i32 : i64;
  } else {
    static_assert(std::is_unsigned_v<T> && (sizeof(T) == 1 || sizeof(T) == 4),
                  "use uint8_t or uint32_t");
    return sizeof(T) == 1 ? u8 : u32;
  }
}

}  // namespace weft
