#pragma once

// What a call of a kernel says besides its code.

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "weft/ops.h"

namespace weft::kernel {

/// An array that a kernel makes.
struct Output {
  Shape shape;
  /// By default the parameter's, else that of the first array argument.
  std::optional<DType> dtype = {};
  /// Without it the call saves a dispatch, and the kernel must write every element.
  bool zeroed = true;
};

/// Sizes are (x), (x, y) or (x, y, z). What is left empty takes its default.
struct Launch {
  /// Threads, rounded up to whole groups. By default one for each element of the largest array.
  Shape grid = {};
  /// The grid counted in groups, in place of `grid`.
  Shape groups = {};
  /// The threads of a group. By default 256 in all, or as many as the device allows.
  Shape group = {};
  /// One for each Out parameter. By default they have the shape of the first array argument.
  std::vector<Output> outputs = {};
  /// Needed only when no argument is an array.
  std::optional<Device> device = {};
  /// On the CPU, looks for races as it runs. It is slow.
  bool debug = false;
};

/// What a caller passes for one parameter.
class Argument {
 public:
  Argument(Array array) : value_(std::move(array)) {}
  Argument(Scalar number) : value_(number) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Argument(T number) : value_(Scalar(number)) {}
  Argument(DType dtype) : value_(dtype) {}
  Argument(std::string text) : value_(std::move(text)) {}
  Argument(const char* text) : value_(std::string(text)) {}

  /// Each raises TypeError if the argument is of another kind.
  const Array& array() const;
  const Scalar& number() const;
  DType dtype() const;
  const std::string& text() const;

  const std::variant<Array, Scalar, DType, std::string>& value() const { return value_; }

 private:
  std::variant<Array, Scalar, DType, std::string> value_;
};

using Arguments = std::vector<Argument>;

/// Works out the launch of each call from its arguments.
using LaunchRule = std::function<Launch(const Arguments&)>;

}  // namespace weft::kernel
