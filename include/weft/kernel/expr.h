#pragma once

// The values of the kernel language. A kernel's function runs once, on the host, and what it does
// to these values is recorded. docs/kernels.md has the rules.

#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "weft/ops.h"

namespace weft::kernel {

/// A line of the user's source, for errors.
class Place {
 public:
  Place(std::source_location at) : file_(at.file_name()), line_(at.line()) {}
  /// For front ends in other languages. The name is copied.
  Place(std::string_view file, uint32_t line);

  const char* file() const { return file_; }
  uint32_t line() const { return line_; }

 private:
  const char* file_;
  uint32_t line_;
};

class Arg;
class Var;

/// One number in each thread. It is visible until the block that made it ends.
class Expr {
 public:
  /// Holds no value, and raises when it is used.
  Expr();
  Expr(const Expr& other);
  /// Raises in a block that began after this handle was made: only a Var carries a value out.
  Expr& operator=(const Expr& other);
  ~Expr() = default;

  DType dtype() const { return dtype_; }

 private:
  friend class Tracer;

  uint64_t trace_ = 0;
  uint64_t home_;  ///< The block in which this handle was made.
  int32_t number_ = -1;
  DType dtype_ = f32;
};

/// A value, or a host number that takes the type of the value beside it. It notes the caller's
/// line, which an operator has no other way to learn.
class Arg {
 public:
  Arg(const Expr& value, Place at = std::source_location::current()) : value_(value), place_(at) {}
  Arg(const Var& variable, Place at = std::source_location::current());
  Arg(Scalar number, Place at = std::source_location::current()) : value_(number), place_(at) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Arg(T number, Place at = std::source_location::current()) : Arg(Scalar(number), at) {}

  /// One of these is null.
  const Expr* expr() const { return std::get_if<Expr>(&value_); }
  const Scalar* number() const { return std::get_if<Scalar>(&value_); }
  Place place() const { return place_; }

 private:
  std::variant<Expr, Scalar> value_;
  Place place_;
};

using Args = std::vector<Arg>;

/// A thread's own mutable value, which carries results out of branches and around loops.
class Var {
 public:
  /// Of the value's type; a host number gives bool, i32 or f32.
  explicit Var(const Arg& initial);
  Var(DType dtype, const Arg& initial);
  Var(const Expr& initial, Place at = std::source_location::current()) : Var(Arg(initial, at)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Var(T initial, Place at = std::source_location::current())
      : Var(dtype_of<T>(), Arg(initial, at)) {}
  /// A new variable, which starts with the other's value.
  Var(const Var& other, Place at = std::source_location::current()) : Var(Arg(other, at)) {}
  /// The same variable.
  Var(Var&& other) noexcept = default;
  ~Var() = default;

  Expr get(Place at = std::source_location::current()) const;
  /// Converts as a store does: a float does not become an integer without `cast`.
  void set(const Arg& value) const;
  DType dtype() const { return slot_.dtype(); }

  operator Expr() const;
  Var& operator=(const Var& other);
  Var& operator=(const Expr& value);
  template <class T>
    requires std::is_arithmetic_v<T>
  Var& operator=(T number) {
    assign(Scalar(number));
    return *this;
  }

 private:
  void assign(Scalar number) const;

  Expr slot_;
};

namespace detail {
/// A function of the language by its name. The first argument gives the line.
Expr call(std::string_view name, const Args& arguments);
}  // namespace detail

/// As `astype`: floats saturate as integers, and 16-bit floats round.
Expr cast(const Arg& x, DType dtype);
/// The same bits as another type of the same size, which is 4 or 8 bytes.
Expr bitcast(const Arg& x, DType dtype);

/// Writes a line from each thread that runs it, with the values in place of each `{}`. Only the
/// CPU prints.
void print(std::string_view text, const Args& values = {},
           Place at = std::source_location::current());

}  // namespace weft::kernel
