#include "custom/shader/arguments.h"

#include <algorithm>

#include "core/convert.h"
#include "core/format.h"
#include "core/integer_range.h"
#include "core/rounding.h"

namespace weft::custom::shader {
namespace {

/// Shaders often unpack narrow elements from words themselves.
bool is_packed(const Layout& layout, DType dtype) {
  return layout.dtype == u32 && itemsize(dtype) < 4;
}

class Filler {
 public:
  Filler(std::string_view operation, const Interface& interface, const kernel::Arguments& arguments,
         std::span<const kernel::Output> outputs, const Device& device)
      : operation_(operation),
        interface_(interface),
        arguments_(arguments),
        outputs_(outputs),
        device_(device),
        writable_left_(std::ranges::count(interface.bindings, Kind::read_write, &Binding::kind)) {}

  std::vector<Filled> fill() {
    if (outputs_.size() > writable_left_) {
      refuse(weft::format("it has {} writable bindings, and {} outputs are given", writable_left_,
                          outputs_.size()));
    }
    std::vector<Filled> filled;
    filled.reserve(interface_.bindings.size());
    for (const Binding& binding : interface_.bindings) filled.push_back(fill(binding));
    if (next_ < arguments_.size()) {
      refuse(weft::format("{} arguments are given, and {} are needed", arguments_.size(), next_));
    }
    return filled;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    fail<TypeError>("{}: {}. It takes ({}).", operation_, problem, signature_of(interface_));
  }

  template <class T>
  const T* peek() const {
    return next_ < arguments_.size() ? std::get_if<T>(&arguments_[next_].value()) : nullptr;
  }

  template <class T>
  const T& take(const Binding& binding, std::string_view wanted) {
    if (const T* value = peek<T>()) return ++next_, *value;
    const std::string_view or_output = binding.kind == Kind::read_write ? " or an output" : "";
    refuse(weft::format("'{}' needs {}{}, and argument {} is {}", binding.name, wanted, or_output,
                        next_ + 1, next_ < arguments_.size() ? "not one" : "missing"));
  }

  Filled fill(const Binding& binding) {
    if (!lang::RawBinding{binding.kind}.is_storage()) return {.words = take_numbers(binding)};
    if (binding.kind == Kind::read && binding.layout.is_listed() && peek<Scalar>() != nullptr) {
      const std::vector<uint32_t> words = take_numbers(binding);
      return {asarray(words, {static_cast<int64_t>(words.size())}, device_)};
    }
    const bool is_output = binding.kind == Kind::read_write && writable_left_-- <= outputs_.size();
    const Array array = is_output ? new_output(binding) : take<Array>(binding, "an array");
    const std::optional<DType> dtype = binding.layout.dtype;
    if (dtype && array.dtype() != dtype && !is_packed(binding.layout, array.dtype())) {
      fail<TypeError>("{}: '{}' holds {}, and its array is of {}. Convert that with astype.",
                      operation_, binding.name, *dtype, array.dtype());
    }
    return {array};
  }

  /// It starts as zeros whatever `zeroed` says: nothing shows that the shader writes all of it.
  Array new_output(const Binding& binding) const {
    const kernel::Output& output = outputs_[outputs_.size() - 1 - writable_left_];
    const std::optional<DType> dtype = output.dtype ? output.dtype : binding.layout.dtype;
    if (!dtype) {
      fail<TypeError>("{}: '{}' has no one type of element. Give its output a dtype.", operation_,
                      binding.name);
    }
    return zeros(output.shape, *dtype, device_);
  }

  std::vector<uint32_t> take_numbers(const Binding& binding) {
    std::vector<uint32_t> words(divide_up(binding.layout.bytes, 4U));
    for (const Field& field : binding.layout.fields) {
      const Scalar& number = take<Scalar>(binding, "a number for each field");
      check_number(binding, field.dtype, number);
      std::byte* const target = std::as_writable_bytes(std::span(words)).data() + field.offset;
      std::visit(
          [&]<class T>(T value) {
            convert_elements(std::as_bytes(std::span(&value, 1)), dtype_of<T>(), target,
                             field.dtype);
          },
          number.value());
    }
    return words;
  }

  void check_number(const Binding& binding, DType dtype, const Scalar& number) const {
    if (is_floating(dtype)) return;
    if (const auto* real = std::get_if<double>(&number.value())) {
      fail<TypeError>("{}: argument {}, {}, is for an {} of '{}'. Pass an integer.", operation_,
                      next_, *real, dtype, binding.name);
    }
    const auto* integer = std::get_if<int64_t>(&number.value());
    if (integer != nullptr && !integer_range(dtype).holds(*integer)) {
      fail<OverflowError>("{}: argument {}, {}, does not fit its {} in '{}'.", operation_, next_,
                          *integer, dtype, binding.name);
    }
  }

  std::string_view operation_;
  const Interface& interface_;
  const kernel::Arguments& arguments_;
  std::span<const kernel::Output> outputs_;
  const Device& device_;
  size_t writable_left_;
  size_t next_ = 0;
};

}  // namespace

std::vector<Filled> fill_bindings(std::string_view operation, const Interface& interface,
                                  const kernel::Arguments& arguments,
                                  std::span<const kernel::Output> outputs, const Device& device) {
  return Filler(operation, interface, arguments, outputs, device).fill();
}

void check_size(std::string_view operation, const Binding& binding, const Array& array) {
  const Layout& layout = binding.layout;
  const uint64_t exact = array.shape().elements() * itemsize(array.dtype());
  const uint64_t bytes = is_packed(layout, array.dtype()) ? round_up(exact, 4U) : exact;
  const uint64_t least = round_up(layout.bytes + layout.stride, layout.alignment);
  if (bytes < least) {
    fail<ValueError>("{}: '{}' needs at least {} bytes, and its array of shape {} has {}.",
                     operation, binding.name, least, array.shape(), exact);
  }
  if (layout.stride != 0 && bytes > least && (bytes - layout.bytes) % layout.stride != 0) {
    fail<ValueError>(
        "{}: the elements of '{}' are {} bytes apart, and its array of shape {} ends within one. "
        "Pad each to that size.",
        operation, binding.name, layout.stride, array.shape());
  }
}

std::string signature_of(const Interface& interface) {
  std::vector<std::string> parts;
  parts.reserve(interface.bindings.size());
  for (const Binding& binding : interface.bindings) parts.push_back(to_string(binding));
  return join(parts);
}

}  // namespace weft::custom::shader
