#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weft/array.h"
#include "weft/random.h"

namespace weft::registry {

class Value;
using Values = std::vector<Value>;
using NamedValues = std::vector<std::pair<std::string, Value>>;

/// In the arguments of a pipeline's step: an input, or a result that was kept under this name.
struct Ref {
  std::string name;
};
/// The result of the step before.
inline const Ref previous;

/// An object of another language, on its way to a function of that language.
struct Object {
  std::shared_ptr<void> handle;
  std::string text;  ///< For messages.
};

/// An argument or a result whose type is known only at run time. An empty one is Python's None,
/// and so is an undefined array.
class Value {
 public:
  using Variant = std::variant<std::monostate, bool, int64_t, double, std::string, DType, Device,
                               random::Key, Array, Values, NamedValues, Ref, Object>;

  Value();
  Value(bool flag);
  Value(int64_t number);
  template <std::integral T>
  Value(T number) : Value(static_cast<int64_t>(number)) {}
  Value(double number);
  Value(std::string text);
  Value(const char* text);
  Value(DType dtype);
  Value(Device device);
  Value(random::Key key);
  Value(Array array);
  Value(Values list);
  Value(std::initializer_list<int64_t> integers);
  Value(const Shape& shape);
  Value(const std::vector<Array>& arrays);
  Value(NamedValues dict);
  /// A state dict.
  Value(const std::vector<std::pair<std::string, Array>>& arrays);
  Value(Ref reference);
  Value(Object object);

  // Out of line, which keeps the tables of functions small.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  const Variant& variant() const { return variant_; }
  bool empty() const { return variant_.index() == 0; }
  /// Null unless it holds exactly a `T`.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&variant_);
  }

  /// Converts to a type that Weft's functions take, or raises TypeError: bool, int, int64_t,
  /// double, std::string, DType, Device, random::Key, Array, Scalar, Operand, Axes, Shape,
  /// nn::Sizes, a vector of int, int64_t, double or Array, or an optional of one of these.
  template <class T>
  T as() const {
    if constexpr (requires(T optional) { optional.has_value(); }) {
      return empty() ? T() : T(convert<typename T::value_type>());
    } else {
      return convert<T>();
    }
  }
  Array array() const;
  /// A list of arrays, or one.
  std::vector<Array> arrays() const;

 private:
  template <class T>
  T convert() const;

  Variant variant_;
};

/// As Python prints it, but an array as its type and shape: "(3, 'same', f32(2, 3))".
std::string to_string(const Value& value);

}  // namespace weft::registry
