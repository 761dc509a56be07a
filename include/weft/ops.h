#pragma once

// The array functions. Names and meanings follow the Python array API standard.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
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

// Creation

Array full(const Shape& shape, Scalar value, DType dtype = f32, const Device& device = {});
Array zeros(const Shape& shape, DType dtype = f32, const Device& device = {});
Array ones(const Shape& shape, DType dtype = f32, const Device& device = {});
Array arange(int64_t stop, DType dtype = i64, const Device& device = {});
Array arange(Scalar start, Scalar stop, Scalar step, DType dtype, const Device& device = {});

// Types

Array astype(const Array& x, DType dtype);
DType result_type(DType a, DType b);

// Views: none of these moves data.

/// One size may be -1.
Array reshape(const Array& x, const Shape& shape);
Array permute_dims(const Array& x, const std::vector<int>& axes);
Array swapaxes(const Array& x, int first, int second);
Array matrix_transpose(const Array& x);
Array broadcast_to(const Array& x, const Shape& shape);
Array expand_dims(const Array& x, int axis);
/// With the default `Axes`, drops every axis of size 1.
Array squeeze(const Array& x, const Axes& axes);
Array flip(const Array& x, const Axes& axes = {});
/// `x[start:stop:step]` along one axis, by Python's rules.
Array slice(const Array& x, int axis, std::optional<int64_t> start, std::optional<int64_t> stop,
            int64_t step = 1);

// Joining and indexing. Negative indices count from the end.

Array concat(const std::vector<Array>& arrays, int axis = 0);
Array stack(const std::vector<Array>& arrays, int axis = 0);
/// `indices` may have any shape, which takes the place of `axis`.
Array take(const Array& x, const Array& indices, int axis = 0);
Array take_along_axis(const Array& x, const Array& indices, int axis = -1);
/// `x` with `values` put at `indices`. Where indices repeat, the last one wins.
Array put_along_axis(const Array& x, const Array& indices, const Operand& values, int axis = -1);
/// `x` with `values` added at `indices`. Repeated indices all add, in a repeatable order.
Array add_along_axis(const Array& x, const Array& indices, const Operand& values, int axis = -1);
/// `length` entries of `axis` from `start`, which is a run-time value: a number or an array of one
/// integer, which cannot be negative. Changing it plans nothing.
Array dynamic_slice(const Array& x, int axis, const Operand& start, int64_t length);
/// `x` with `update` written along `axis` from `start`. It is done in place when nothing else
/// holds `x`, as in `cache = update_slice(cache, ...)`.
Array update_slice(const Array& x, const Array& update, int axis, const Operand& start);

// Elementwise, with broadcasting and promotion

Array abs(const Array& x);
Array negative(const Array& x);
Array sign(const Array& x);
Array square(const Array& x);
Array reciprocal(const Array& x);
Array sqrt(const Array& x);
Array rsqrt(const Array& x);
Array exp(const Array& x);
Array expm1(const Array& x);
Array log(const Array& x);
Array log1p(const Array& x);
Array sin(const Array& x);
Array cos(const Array& x);
Array tanh(const Array& x);
Array erf(const Array& x);
Array floor(const Array& x);
Array ceil(const Array& x);
Array trunc(const Array& x);
Array round(const Array& x);
Array isnan(const Array& x);
Array isinf(const Array& x);
Array isfinite(const Array& x);
Array logical_not(const Array& x);
Array bitwise_invert(const Array& x);

Array add(const Operand& a, const Operand& b);
Array subtract(const Operand& a, const Operand& b);
Array multiply(const Operand& a, const Operand& b);
Array divide(const Operand& a, const Operand& b);
Array floor_divide(const Operand& a, const Operand& b);
Array remainder(const Operand& a, const Operand& b);
/// A host exponent of 2 or 3 becomes plain multiplications.
Array pow(const Operand& a, const Operand& b);
Array maximum(const Operand& a, const Operand& b);
Array minimum(const Operand& a, const Operand& b);
Array equal(const Operand& a, const Operand& b);
Array not_equal(const Operand& a, const Operand& b);
Array less(const Operand& a, const Operand& b);
Array less_equal(const Operand& a, const Operand& b);
Array greater(const Operand& a, const Operand& b);
Array greater_equal(const Operand& a, const Operand& b);
Array logical_and(const Operand& a, const Operand& b);
Array logical_or(const Operand& a, const Operand& b);
Array logical_xor(const Operand& a, const Operand& b);
Array bitwise_and(const Operand& a, const Operand& b);
Array bitwise_or(const Operand& a, const Operand& b);
Array bitwise_xor(const Operand& a, const Operand& b);
Array bitwise_left_shift(const Operand& a, const Operand& b);
Array bitwise_right_shift(const Operand& a, const Operand& b);

Array where(const Array& condition, const Operand& a, const Operand& b);
Array clip(const Array& x, const Operand& low, const Operand& high);

inline Array operator-(const Array& x) { return negative(x); }
inline Array operator~(const Array& x) { return bitwise_invert(x); }
inline Array operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Array operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Array operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Array operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Array operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Array operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Array operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Array operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Array operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Array operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Array operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
inline Array operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Array operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Array operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Array operator<<(const Operand& a, const Operand& b) { return bitwise_left_shift(a, b); }
inline Array operator>>(const Operand& a, const Operand& b) { return bitwise_right_shift(a, b); }

// Reductions

Array sum(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array prod(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array max(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array min(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array mean(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array var(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Array all(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array any(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// The first of the largest, NaN counting as largest. With no axis, an index into the flat array.
Array argmax(const Array& x, std::optional<int> axis = {}, bool keepdims = false);
Array argmin(const Array& x, std::optional<int> axis = {}, bool keepdims = false);
Array cumulative_sum(const Array& x, int axis = -1);

// Sorting: stable, with NaN larger than every number.

Array argsort(const Array& x, int axis = -1, bool descending = false);
Array sort(const Array& x, int axis = -1, bool descending = false);

struct TopK {
  Array values;
  Array indices;
};
/// The `k` largest (or smallest) along `axis`, best first.
TopK top_k(const Array& x, int64_t k, int axis = -1, bool largest = true);

// Linear algebra

/// NumPy's `matmul`. 16-bit floats sum in f32. `out_dtype` may widen the result: f32 for 16-bit
/// floats, i32 for i8.
Array matmul(const Array& a, const Array& b, std::optional<DType> out_dtype = {});

}  // namespace weft
