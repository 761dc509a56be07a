#pragma once

// Your own kernels, written once for every device. docs/kernels.md is the tutorial.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/kernel/buffer.h"
#include "weft/kernel/control.h"
#include "weft/kernel/launch.h"
#include "weft/kernel/math.h"
#include "weft/kernel/parameters.h"
#include "weft/kernel/threads.h"

namespace weft {

/// A function that each thread of a grid runs. A call traces it, once for each combination of
/// types, ranks, constants, group size and device, and adds a node to the lazy graph. Copies share
/// their traces, and threads may share a kernel.
class Kernel {
 public:
  using Body = std::function<void(const std::vector<kernel::Traced>&)>;

  Kernel(std::string name, std::vector<kernel::Parameter> parameters, Body body,
         kernel::LaunchRule rule = {});

  /// From a lambda whose parameters are In, Out, InOut, Value or constants.
  template <class Function, class = decltype(std::function(std::declval<Function>()))>
  Kernel(std::string name, Function function, kernel::LaunchRule rule = {})
      : Kernel(typed(std::move(name), std::function(std::move(function)), std::move(rule))) {}

  const std::string& name() const;
  const std::vector<kernel::Parameter>& parameters() const;

  /// The same kernel, with the fields that `launch` sets in place of its rule's.
  Kernel with(const kernel::Launch& launch) const;
  /// The same function, with names for its parameters in errors.
  Kernel named(const std::vector<std::string>& names) const;

  /// Takes an argument for each parameter but the Outs. Gives the Outs and InOuts, in their order.
  std::vector<Array> call(const kernel::Arguments& arguments) const;

  /// `call`, for a kernel with one result.
  template <class... Types>
  Array operator()(const Types&... arguments) const {
    return call_for_one({kernel::Argument(arguments)...});
  }

  /// The code that these arguments give, in either language whatever their device.
  std::string wgsl(const kernel::Arguments& arguments) const;
  std::vector<uint32_t> spirv(const kernel::Arguments& arguments) const;

 private:
  struct Definition;

  template <class... Types>
  static Kernel typed(std::string name, std::function<void(Types...)> function,
                      kernel::LaunchRule rule) {
    using kernel::detail::Typed;
    const auto body = [function = std::move(function)](const std::vector<kernel::Traced>& traced) {
      [&]<size_t... Index>(std::index_sequence<Index...>) {
        function(Typed<std::remove_cvref_t<Types>>::from(traced[Index])...);
      }(std::index_sequence_for<Types...>());
    };
    return {std::move(name),
            std::vector<kernel::Parameter>{Typed<std::remove_cvref_t<Types>>::describe()...},
            Body(body), std::move(rule)};
  }
  Array call_for_one(const kernel::Arguments& arguments) const;

  std::shared_ptr<Definition> definition_;
  kernel::Launch launch_;
};

using ScalarFunction = std::function<kernel::Args(const std::vector<kernel::Expr>&)>;

/// Applies a function of one element of each array, which broadcast, and gives an array for each of
/// its results. It becomes ordinary operations, and so fuses; only a function with a run-time loop,
/// a run-time index, `bitcast` or `print` is a dispatch of its own.
std::vector<Array> map(const ScalarFunction& function, std::span<const Array> arrays);

/// The same for a lambda of Exprs. If it gives a std::array or std::vector of them, the result is a
/// std::vector of arrays.
template <class Function, std::convertible_to<Array>... Arrays>
auto map(const Function& function, const Array& first, const Arrays&... others) {
  const auto apply = [&]<size_t... Index>(const std::vector<kernel::Expr>& x,
                                          std::index_sequence<Index...>) {
    return function(x[Index]...);
  };
  using Indices = std::index_sequence_for<Array, Arrays...>;
  using Result = decltype(apply({}, Indices()));
  constexpr bool is_single = std::is_convertible_v<Result, kernel::Arg>;
  const ScalarFunction listed = [&](const std::vector<kernel::Expr>& x) {
    const Result result = apply(x, Indices());
    if constexpr (is_single) {
      return kernel::Args{kernel::Arg(result)};
    } else {
      return kernel::Args(result.begin(), result.end());
    }
  };
  const std::array<Array, 1 + sizeof...(Arrays)> arrays{first, others...};
  std::vector<Array> results = map(listed, std::span<const Array>(arrays));
  if constexpr (is_single) {
    return Array(results[0]);
  } else {
    return results;
  }
}

}  // namespace weft
