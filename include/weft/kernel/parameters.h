#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <variant>

#include "weft/kernel/buffer.h"
#include "weft/kernel/launch.h"

namespace weft::kernel {

enum class Role : uint8_t {
  in,        ///< An array that it reads.
  out,       ///< An array that it makes. The caller passes no argument for it.
  in_out,    ///< An array that it changes. The call gives the new one, and the old one stays.
  value,     ///< A number, or an array of one element, that reaches it at run time.
  constant,  ///< A number, type or text that it is traced for.
};

struct Parameter {
  std::string name;  ///< For errors; may be empty.
  Role role = Role::in;
  /// Without one, it takes any type, and the kernel is traced for each.
  std::optional<DType> dtype = {};
};

/// A parameter as the kernel's function gets it: a Buffer for an array, an Expr for a value, and
/// the Argument itself for a constant.
using Traced = std::variant<Buffer, Expr, Argument>;

// The element types that C++ has no name for.
struct Any {};
struct Half {};
struct BFloat16 {};

// The parameters of a kernel that is written as a lambda. A plain number, DType or std::string
// is a constant.
template <class T = Any>
struct In : Buffer {};
template <class T = Any>
struct Out : Buffer {};
template <class T = Any>
struct InOut : Buffer {};
template <class T = Any>
struct Value : Expr {
  using Expr::operator=;
};

namespace detail {

template <class T>
constexpr std::optional<DType> element_type() {
  if constexpr (std::is_same_v<T, Any>) {
    return std::nullopt;
  } else if constexpr (std::is_same_v<T, Half>) {
    return f16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bf16;
  } else {
    return dtype_of<T>();
  }
}

/// How a lambda's parameter of type `T` is described, and made from what the tracer gives.
template <class T>
struct Typed {
  static Parameter describe() {
    if constexpr (std::is_same_v<T, bool>) return {"", Role::constant, boolean};
    if constexpr (std::is_integral_v<T>)
      return {"", Role::constant, sizeof(T) > 4 ? i64 : std::is_signed_v<T> ? i32 : u32};
    if constexpr (std::is_floating_point_v<T>) return {"", Role::constant, f64};
    return {"", Role::constant};
  }
  static T from(const Traced& traced) {
    const auto& argument = std::get<Argument>(traced);
    if constexpr (std::is_same_v<T, DType>) {
      return argument.dtype();
    } else if constexpr (std::is_same_v<T, std::string>) {
      return argument.text();
    } else {
      static_assert(std::is_arithmetic_v<T>,
                    "a kernel takes In, Out, InOut, Value, numbers, DType and std::string");
      return std::visit([](auto x) { return static_cast<T>(x); }, argument.number().value());
    }
  }
};

template <class Wrapper, class Base, Role Kind, class T>
struct TypedAs {
  static Parameter describe() { return {"", Kind, element_type<T>()}; }
  static Wrapper from(const Traced& traced) { return {std::get<Base>(traced)}; }
};
template <class T>
struct Typed<In<T>> : TypedAs<In<T>, Buffer, Role::in, T> {};
template <class T>
struct Typed<Out<T>> : TypedAs<Out<T>, Buffer, Role::out, T> {};
template <class T>
struct Typed<InOut<T>> : TypedAs<InOut<T>, Buffer, Role::in_out, T> {};
template <class T>
struct Typed<Value<T>> : TypedAs<Value<T>, Expr, Role::value, T> {};

}  // namespace detail
}  // namespace weft::kernel
