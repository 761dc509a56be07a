#pragma once

// The kinds of argument that the array functions share.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include "weft/array.h"

namespace weft {

/// A host number. Beside an array it takes the array's type, as Python's numbers do in NumPy.
/// Its value reaches the kernel at run time, so changing it plans and compiles nothing.
class Scalar {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      value_ = value;
    } else if constexpr (std::is_integral_v<T>) {
      value_ = static_cast<int64_t>(value);
    } else {
      value_ = static_cast<double>(value);
    }
  }
  const std::variant<bool, int64_t, double>& value() const { return value_; }

 private:
  std::variant<bool, int64_t, double> value_;
};

/// An array or a host number.
class Operand {
 public:
  Operand(Array array) : value_(std::move(array)) {}
  Operand(Scalar scalar) : value_(scalar) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : value_(Scalar(number)) {}

  /// One of these is null.
  const Array* array() const { return std::get_if<Array>(&value_); }
  const Scalar* scalar() const { return std::get_if<Scalar>(&value_); }

 private:
  std::variant<Array, Scalar> value_;
};

/// One axis, several, or (by default) all. Negative axes count from the end.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : axes_(std::vector<int>{axis}) {}
  Axes(std::initializer_list<int> axes) : axes_(axes) {}
  Axes(std::vector<int> axes) : axes_(std::move(axes)) {}
  /// Nothing stands for all axes.
  const std::optional<std::vector<int>>& list() const { return axes_; }

 private:
  std::optional<std::vector<int>> axes_;
};

}  // namespace weft
