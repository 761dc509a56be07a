#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/registry/signature.h"

namespace weft {
class Kernel;
namespace nn {
class Module;
}
}  // namespace weft

namespace weft::registry {

namespace detail {

/// A parameter of type `Value` gets the argument itself, and may assign to it.
template <class T>
decltype(auto) unpack(Value& argument) {
  if constexpr (std::same_as<std::remove_cvref_t<T>, Value>) {
    return (argument);
  } else {
    return argument.as<std::remove_cvref_t<T>>();
  }
}

template <class... Parameters, class Function>
Value apply(const Function& function, Values& arguments) {
  return [&]<size_t... index>(std::index_sequence<index...>) {
    return Value(function(unpack<Parameters>(arguments[index])...));
  }(std::index_sequence_for<Parameters...>());
}

}  // namespace detail

struct Definition;

/// What a name stands for: a function with a signature. It never changes, copies are cheap, and
/// threads may share one.
class Operation {
 public:
  /// It gets a value for each parameter.
  using Body = std::function<Value(Values& arguments)>;

  Operation(Signature signature, Body body);
  /// A function whose parameters are types of `Value::as`, one for each in `signature`.
  ///
  ///     Operation("x: Array, by: float = 2", [](const Array& x, double by) { return x * by; })
  template <class Function>
  Operation(std::string_view signature, Function function)
      : Operation(typed(signature, std::function(std::move(function)))) {}
  /// A function of arrays alone, which are named x, or x1, x2 and so on.
  template <class Function>
    requires(!std::same_as<Function, Operation>) &&
            requires(Function function) { std::function(function); }
  Operation(Function function) : Operation(typed({}, std::function(std::move(function)))) {}
  /// The module is shared, not copied, and runs in the mode and on the device that it has then.
  template <std::derived_from<nn::Module> Module>
  Operation(std::shared_ptr<Module> module) : Operation(of_module(std::move(module))) {}
  /// It takes the kernel's parameters but the Outs, and gives one array or a list.
  Operation(const Kernel& kernel);

  /// The same under another name, for messages. Another language may note what it was made from.
  Operation labelled(std::string name, Object origin = {}) const;
  const Object& origin() const;

  /// What it was registered as, or "function".
  const std::string& name() const;
  /// Where a built-in one is in Python's `weft`: "sum", "nn.functional.relu". Else it is empty.
  const std::string& path() const;
  const Signature& signature() const;

  /// With a `device`, the arrays are moved to it first. The result is lazy. Raises ValueError if
  /// the function assigns to an argument, since the caller would not see it.
  Value operator()(Values positional, NamedValues named = {},
                   const std::optional<Device>& device = {}) const;
  /// Runs it on what `signature().bind` gave, and leaves there what it assigned.
  Value run(Values& arguments) const;

 private:
  friend struct Definition;

  explicit Operation(Definition definition);

  template <class Result, class... Parameters>
  static Operation typed(std::optional<std::string_view> signature,
                         std::function<Result(Parameters...)> function) {
    return {signature_for(signature, sizeof...(Parameters)),
            [function = std::move(function)](Values& arguments) {
              return detail::apply<Parameters...>(function, arguments);
            }};
  }
  static Signature signature_for(std::optional<std::string_view> text, size_t parameters);
  static Operation of_module(std::shared_ptr<nn::Module> module);

  std::shared_ptr<const Definition> definition_;
};

}  // namespace weft::registry
