#pragma once

// Reading and writing by index. Negative indices count from the end.

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "weft/ops/operand.h"

namespace weft {

/// Python's `start:stop:step`. `Slice{}` is a whole axis.
struct Slice {
  std::optional<int64_t> start = std::nullopt;
  std::optional<int64_t> stop = std::nullopt;
  int64_t step = 1;
};
struct Ellipsis {};
struct NewAxis {};
inline constexpr Ellipsis ellipsis;
inline constexpr NewAxis newaxis;

/// An index array on the host, in row-major order. Unlike one on a device, it is checked at the
/// call, and a mask need not be read back.
template <class T>
struct HostIndex {
  std::vector<T> values;
  Shape shape;
};

/// One entry of a NumPy index. An `Array` holds integers, or is a bool mask.
class Index {
 public:
  using Value =
      std::variant<int64_t, Slice, Ellipsis, NewAxis, Array, HostIndex<int64_t>, HostIndex<bool>>;

  template <std::integral T>
  Index(T number) {
    if constexpr (std::same_as<T, bool>) {
      value_ = HostIndex<bool>{{number}, {}};
    } else {
      value_ = static_cast<int64_t>(number);
    }
  }
  Index(Slice slice) : value_(slice) {}
  Index(Ellipsis mark) : value_(mark) {}
  Index(NewAxis mark) : value_(mark) {}
  Index(Array array) : value_(std::move(array)) {}
  template <class T>
  Index(HostIndex<T> array) : value_(std::move(array)) {}
  template <std::integral T>
  Index(const std::vector<T>& list) {
    using Element = std::conditional_t<std::same_as<T, bool>, bool, int64_t>;
    value_ = HostIndex<Element>{{list.begin(), list.end()}, {static_cast<int64_t>(list.size())}};
  }

  const Value& value() const { return value_; }

 private:
  Value value_;
};

/// NumPy's `x[index]`, as in `get_item(x, {0, Slice{1, 5}, ellipsis, rows})`. A mask on a device
/// is read at the call, since it decides the shape.
Array get_item(const Array& x, const std::vector<Index>& index);
/// NumPy's `x[index] = values`, which rebinds `x`: its copies and views keep the old values. It is
/// done in place when there are none. Where indices repeat, the last one wins.
void set_item(Array& x, const std::vector<Index>& index, const Operand& values);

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

/// Writes `values`, broadcast and cast, into `destination`. If that is an array over shared memory,
/// or a view of one, the memory itself is written, and `values` may read it. Otherwise
/// `destination` is rebound.
void copy_into(Array& destination, const Operand& values);

}  // namespace weft
