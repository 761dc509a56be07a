#pragma once

// Memory in kernels. Every index is checked against its axis: a stray load gives 0, a stray store
// does nothing, and reading the kernel's result raises IndexError.

#include <cstdint>
#include <vector>

#include "weft/kernel/expr.h"

namespace weft::kernel {

class Element;
struct Tile;

/// An array as a kernel sees it: an argument, or one made by `shared` or `local`. It takes one
/// index for each axis, or a single one that counts all elements in row-major order.
class Buffer {
 public:
  DType dtype() const { return dtype_; }
  int ndim() const { return ndim_; }
  /// As i32. An argument's sizes are run-time values, so other sizes compile nothing new.
  Expr size(Place at = std::source_location::current()) const;
  Expr shape(int axis, Place at = std::source_location::current()) const;

  Element operator[](const Arg& i) const;
  Element operator()(const Arg& i, const Arg& j) const;
  Element operator()(const Arg& i, const Arg& j, const Arg& k) const;
  Element operator()(const Arg& i, const Arg& j, const Arg& k, const Arg& l) const;
  Element at(const Args& index) const;

  Expr load(const Args& index) const;
  /// `fill` where the index is out of range, which is then no error.
  Expr load_or(const Args& index, const Arg& fill) const;
  /// Converts the value, but a float does not become an integer, nor either a bool, without `cast`.
  void store(const Args& index, const Arg& value) const;

  /// 2, 4, 8 or 16 neighbours along the last axis. They may start anywhere, and move together
  /// where their place in the whole array is a multiple of their number.
  std::vector<Expr> load_vector(const Args& index, int count) const;
  std::vector<Expr> load_vector_or(const Args& index, int count, const Arg& fill) const;
  void store_vector(const Args& index, const std::vector<Expr>& values) const;

  /// The 16×16 elements of a shared matrix from this corner on; see TileSum.
  Tile tile(const Arg& row, const Arg& column) const;

 private:
  friend class Tracer;
  Buffer() = default;

  uint64_t trace_ = 0;
  int32_t number_ = -1;
  int ndim_ = 0;
  DType dtype_ = f32;
};

/// What `x[i]` gives: the element's value at that moment. Assigning to `x[i]` stores; assigning to
/// a named copy of it changes only the copy.
class Element : public Expr {
 public:
  Element(const Buffer& buffer, Args index)
      : Expr(buffer.load(index)), buffer_(buffer), index_(std::move(index)) {}
  Element(const Element&) = default;
  ~Element() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): a store has no result.
  void operator=(const Arg& value) && { buffer_.store(index_, value); }
  void operator=(const Element& value) && { buffer_.store(index_, {value, index_[0].place()}); }
  void operator=(const Arg& value) &;
  void operator=(const Element& value) & { Expr::operator=(value); }
  // NOLINTEND(misc-unconventional-assign-operator)

  const Buffer& buffer() const { return buffer_; }
  const Args& index() const { return index_; }

 private:
  Buffer buffer_;
  Args index_;
};

/// An array that the threads of a group share. Its contents are undefined at first.
Buffer shared(DType dtype, const Shape& shape, Place at = std::source_location::current());
/// A thread's own array of at most 1,024 zeros. It is fastest when its indices are host numbers.
Buffer local(DType dtype, const Shape& shape, Place at = std::source_location::current());

// Atomics on u32, i32 and f32, in an output or a shared array: `atomic_add(bins[i], 1)`. Each gives
// the old value. The bitwise ones are for integers.

Expr atomic_add(const Element& element, const Arg& value);
Expr atomic_min(const Element& element, const Arg& value);
Expr atomic_max(const Element& element, const Arg& value);
Expr atomic_and(const Element& element, const Arg& value);
Expr atomic_or(const Element& element, const Arg& value);
Expr atomic_xor(const Element& element, const Arg& value);
Expr atomic_exchange(const Element& element, const Arg& value);
/// Writes `value` if the element has the bits of `expected`.
Expr atomic_compare_exchange(const Element& element, const Arg& expected, const Arg& value);

inline constexpr int tile_size = 16;

/// A square of a shared matrix, whose rows and whose `column` are multiples of 16 bytes. It is
/// read when it is multiplied.
struct Tile {
  Tile transposed() const { return {matrix, row, column, !is_transposed}; }

  Buffer matrix;
  Arg row;
  Arg column;
  bool is_transposed = false;
};

/// A 16×16 sum of matrix products, which a subgroup holds jointly: all its threads must make the
/// same calls, with the same tiles. It uses the device's matrix instructions, if it has them.
class TileSum {
 public:
  /// Zeros, for products of `input`: f16, bf16 or f32, summed in f32, or i8, summed in i32.
  explicit TileSum(DType input, Place at = std::source_location::current());
  TileSum(const TileSum&) = delete;
  TileSum& operator=(const TileSum&) = delete;
  TileSum(TileSum&&) = default;
  TileSum& operator=(TileSum&&) = delete;
  ~TileSum() = default;

  void add_product(const Tile& a, const Tile& b) const;
  /// Into a shared matrix of the sum's type. A barrier must come before it is read.
  void store(const Tile& target) const;

 private:
  uint64_t trace_ = 0;
  int32_t number_ = -1;
};

}  // namespace weft::kernel
