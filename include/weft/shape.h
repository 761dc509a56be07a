#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace weft {

/// The sizes of an array's axes. It holds them inline, so building a graph allocates little.
class Shape {
 public:
  static constexpr size_t capacity = 12;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const int64_t> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }
  static Shape filled(size_t rank, int64_t value);

  size_t size() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  int64_t& operator[](size_t axis) { return sizes_[axis]; }
  int64_t operator[](size_t axis) const { return sizes_[axis]; }
  int64_t& back() { return sizes_[rank_ - 1]; }
  int64_t back() const { return sizes_[rank_ - 1]; }
  int64_t* begin() { return sizes_.data(); }
  int64_t* end() { return sizes_.data() + rank_; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }

  void push_back(int64_t size) {
    if (rank_ == capacity) raise_too_many_axes();
    sizes_[rank_++] = size;
  }
  void pop_back() { --rank_; }
  void insert(size_t axis, int64_t size);
  void erase(size_t axis);

  /// The product of the sizes: 1 for a scalar.
  int64_t elements() const {
    int64_t product = 1;
    for (const int64_t size : *this) product *= size;
    return product;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[noreturn]] void raise_too_many_axes() const;

  std::array<int64_t, capacity> sizes_{};
  size_t rank_ = 0;
};

/// As NumPy prints it: "(2, 3)", "(5,)", "()".
std::string to_string(const Shape& shape);

}  // namespace weft
