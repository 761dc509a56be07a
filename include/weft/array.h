#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "weft/device.h"
#include "weft/dtype.h"
#include "weft/shape.h"

namespace weft {

namespace graph {
struct Node;
}
namespace plan {
class Download;
}

/// An array's elements on their way to the host. Work queued after it does not delay it.
class PendingRead {
 public:
  bool ready() const;

  /// Waits, then gives the elements in row-major order. Raises any error that the device recorded.
  /// The bytes live as long as this object.
  std::span<const std::byte> bytes() const;

  /// As `bytes`, with each element converted to `T` as `astype` would.
  template <class T>
  std::vector<T> to_vector() const {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    std::vector<Stored> values(static_cast<size_t>(size_));
    convert_into(dtype_of<T>(), values.data());
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

 private:
  friend class Array;
  PendingRead(std::shared_ptr<plan::Download> download, DType dtype, int64_t size)
      : download_(std::move(download)), dtype_(dtype), size_(size) {}
  void convert_into(DType dtype, void* values) const;

  std::shared_ptr<plan::Download> download_;
  DType dtype_;
  int64_t size_;
};

/// A lazy, immutable array on a device. Operations build a graph; reading a value runs it.
/// Copies are cheap, and assignment rebinds the handle: earlier results never change.
class Array {
 public:
  /// Holds no array, and raises when it is used.
  Array() = default;
  bool defined() const { return node_ != nullptr; }
  /// Whether one handle is a copy of the other. It compares no elements.
  bool is(const Array& other) const { return node_ == other.node_; }

  const Shape& shape() const;
  /// The size of one axis; negative axes count from the end.
  int64_t shape(int axis) const;
  int ndim() const { return static_cast<int>(shape().size()); }
  int64_t size() const { return shape().elements(); }
  uint64_t nbytes() const { return static_cast<uint64_t>(size()) * itemsize(dtype()); }
  DType dtype() const;
  Device device() const;

  /// The same values on another device.
  Array to(const Device& device) const;

  /// Queues the work and the copy to the host, and returns without waiting.
  PendingRead read_async() const;

  template <class T>
  std::vector<T> to_vector() const {
    return read_async().to_vector<T>();
  }

  /// Waits, and writes the elements in row-major order into the caller's memory, which must have
  /// their number and their type. A span of `std::byte` takes any type.
  template <class T, size_t Extent>
  void copy_to(std::span<T, Extent> destination) const {
    if constexpr (!std::is_same_v<T, std::byte>) require_dtype(dtype_of<T>());
    copy_bytes_to(std::as_writable_bytes(destination));
  }

  /// The value of an array of one element.
  template <class T>
  T item() const {
    require_one_element();
    return to_vector<T>()[0];
  }

 private:
  friend struct Internals;
  explicit Array(std::shared_ptr<graph::Node> node) : node_(std::move(node)) {}
  void require_one_element() const;
  void require_dtype(DType wanted) const;
  void copy_bytes_to(std::span<std::byte> destination) const;

  std::shared_ptr<graph::Node> node_;
};

/// Copies row-major elements of type `dtype` to the device.
Array from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                 const Device& device = {});

/// Copies `values` to the device.
template <class T>
Array asarray(std::span<const T> values, const Shape& shape, const Device& device = {}) {
  return from_bytes(std::as_bytes(values), shape, dtype_of<T>(), device);
}
template <class T>
Array asarray(const std::vector<T>& values, const Shape& shape, const Device& device = {}) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<uint8_t> bytes(values.begin(), values.end());
    return from_bytes(std::as_bytes(std::span(bytes)), shape, boolean, device);
  } else {
    return asarray(std::span<const T>(values), shape, device);
  }
}
template <class T>
Array asarray(const std::vector<T>& values, const Device& device = {}) {
  return asarray(values, {static_cast<int64_t>(values.size())}, device);
}

/// Plans the arrays together and queues the work, without waiting for it.
void eval(std::span<const Array> arrays);
inline void eval(std::initializer_list<Array> arrays) { eval({arrays.begin(), arrays.size()}); }
inline void eval(const Array& array) { eval({&array, 1}); }

/// What evaluating some arrays would do.
struct Explanation {
  int dispatches = 0;
  int barriers = 0;
  uint64_t temporary_bytes = 0;
  std::string text;  ///< Each dispatch: its kernel, what was fused into it, and its bytes.
  std::string code;  ///< The listing of each kernel.
};

/// Plans the arrays and runs nothing.
Explanation explain(std::span<const Array> arrays);
inline Explanation explain(const Array& array) { return explain({&array, 1}); }

}  // namespace weft
