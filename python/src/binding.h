#pragma once

// What every file of the binding shares: how Weft's types cross into Python, and the GIL.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "weft/nn/sizes.h"
#include "weft/ops/operand.h"

namespace weft::python {

namespace nb = nanobind;
using namespace nb::literals;

/// An array that Python may give, or be given, as None.
struct OptionalArray : Array {
  OptionalArray(Array array = {}) : Array(std::move(array)) {}
};

// Each of these gives nothing for an object of another kind, and raises for a bad value.

std::optional<DType> as_dtype(nb::handle object);
/// None is the default device.
std::optional<Device> as_device(nb::handle object);
/// Anything with `__index__` that is not an array of several elements.
std::optional<int64_t> as_integer(nb::handle object);
std::optional<Scalar> as_scalar(nb::handle object);
std::optional<Operand> as_operand(nb::handle object);
std::optional<OptionalArray> as_optional_array(nb::handle object);
std::optional<Shape> as_shape(nb::handle object);
/// None is all axes.
std::optional<Axes> as_axes(nb::handle object);
std::optional<nn::Sizes> as_sizes(nb::handle object);
/// As `as_operand`, but a NumPy array or a list is copied to the device of `neighbour`.
std::optional<Operand> as_operand_beside(nb::handle object, const Array& neighbour);

nb::object to_python(DType dtype);
nb::object to_python(const Device& device);
nb::object to_python(const Scalar& scalar);
nb::object to_python(const Operand& operand);
nb::object to_python(const OptionalArray& array);
nb::object to_python(const Shape& shape);
nb::object to_python(const Axes& axes);
/// One size is an int, and several are a tuple.
nb::object to_python(const nn::Sizes& sizes);

/// `weft.asarray`. With no device, a Weft array stays where it is.
Array to_array(nb::handle object, std::optional<DType> dtype = {},
               const std::optional<Device>& device = {});

/// The name of the object's type, for messages.
std::string type_name(nb::handle object);

/// A class that another file has bound, for adding methods to.
template <class T>
nb::class_<T> bound_class() {
  return nb::borrow<nb::class_<T>>(nb::type<T>());
}

/// Lets other Python threads run, and Ctrl-C end a wait, while it lives. Copy arrays before it is
/// made: another thread may assign to the Python objects that hold them.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  bool released_;
};

/// Lets any thread use Python while it lives.
class WithGil {
 public:
  WithGil();
  ~WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  PyThreadState* suspended_;
  PyGILState_STATE state_;
  bool python_was_running_ = false;
};

template <class Function>
auto without_gil(Function&& function) {
  const WithoutGil released;
  return std::forward<Function>(function)();
}

/// `weft.compile` learns through these which Python arrays a function read, and which it made.
void note_array_read(nb::handle array) noexcept;
void note_array_made(nb::handle array) noexcept;

/// Whether `array` is a module's parameter or buffer. If so, it and its variable now agree. Call it
/// after assigning to `nb::cast<Array&>(array)`; an argument of type `Array&` needs no call.
bool synchronize_if_live(nb::handle array) noexcept;

/// A nanobind caster over `convert`. Casters may not throw while overloads are being tried, so an
/// error is kept until the call is made: users see it, and not a list of signatures.
template <class T, auto convert>
struct Caster {
  using Value = T;
  template <class U>
  using Cast = nb::detail::movable_cast_t<U>;

  bool from_python(nb::handle object, uint32_t /*flags*/,
                   nb::detail::cleanup_list* /*cleanup*/) noexcept {
    try {
      value_ = convert(object);
    } catch (...) {
      error_ = std::current_exception();
    }
    return value_ || error_;
  }

  static nb::handle from_cpp(const T& value, nb::rv_policy /*policy*/,
                             nb::detail::cleanup_list* /*cleanup*/) noexcept {
    if constexpr (requires { value.has_value(); }) {
      return (value ? to_python(*value) : nb::none()).release();
    } else {
      return to_python(value).release();
    }
  }

  template <class U>
  bool can_cast() const noexcept {
    return !error_;
  }
  explicit operator T&() { return get(); }
  explicit operator T&&() { return std::move(get()); }

 private:
  T& get() {
    if (!value_) std::rethrow_exception(error_);
    return *value_;
  }

  std::optional<T> value_;
  std::exception_ptr error_;
};

/// As `convert`, with None as an empty value.
template <auto convert>
auto or_none(nb::handle object) -> std::optional<decltype(convert(object))> {
  if (object.is_none()) return std::make_optional<decltype(convert(object))>();
  auto value = convert(object);
  if (!value) return std::nullopt;
  return std::make_optional(std::move(value));
}

}  // namespace weft::python

namespace nanobind::detail {

template <>
struct type_caster<weft::Array> : type_caster_base<weft::Array> {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): nanobind calls it by name
  bool from_python(handle object, uint32_t flags, cleanup_list* cleanup) noexcept {
    if (!type_caster_base::from_python(object, flags, cleanup)) return false;
    if (weft::python::synchronize_if_live(object)) {
      live = borrow(object);
    } else {
      weft::python::note_array_read(object);
    }
    return true;
  }

  ~type_caster() {
    if (live) weft::python::synchronize_if_live(live);
  }

  nanobind::object live;

  /// Always a new object, so that assigning to it changes no other.
  static handle from_cpp(weft::Array array, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    const handle object = type_caster_base::from_cpp(std::move(array), rv_policy::move, cleanup);
    weft::python::note_array_made(object);
    return object;
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define WEFT_CASTER(Type, convert, accepted, given)                                               \
  template <>                                                                                     \
  struct type_caster<Type> : weft::python::Caster<Type, weft::python::convert> {                  \
    static constexpr auto Name = io_name(accepted, given);                                        \
  };                                                                                              \
  template <>                                                                                     \
  struct type_caster<std::optional<Type>>                                                         \
      : weft::python::Caster<std::optional<Type>, weft::python::or_none<weft::python::convert>> { \
    static constexpr auto Name = io_name(accepted, given " | None");                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

WEFT_CASTER(weft::DType, as_dtype, "weft._core.DType | numpy.typing.DTypeLike", "weft._core.DType");
WEFT_CASTER(weft::Device, as_device, "weft._core.Device | str", "weft._core.Device");
WEFT_CASTER(weft::Scalar, as_scalar, "float | numpy.generic", "bool | int | float");
WEFT_CASTER(weft::Operand, as_operand, "weft._core.Array | float | numpy.generic",
            "weft._core.Array | float");
WEFT_CASTER(weft::python::OptionalArray, as_optional_array, "weft._core.Array",
            "weft._core.Array | None");
WEFT_CASTER(weft::Shape, as_shape, "int | collections.abc.Sequence[int]", "tuple[int, ...]");
WEFT_CASTER(weft::Axes, as_axes, "int | collections.abc.Sequence[int]", "tuple[int, ...] | None");
WEFT_CASTER(weft::nn::Sizes, as_sizes, "int | collections.abc.Sequence[int]",
            "int | tuple[int, ...]");

#undef WEFT_CASTER

}  // namespace nanobind::detail
