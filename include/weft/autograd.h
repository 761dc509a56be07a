#pragma once

// Reverse-mode differentiation. Gradients are lazy arrays like any other: they fuse, can be
// compiled, and can be differentiated in their turn.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/array.h"
#include "weft/compile.h"

namespace weft {

using ArrayFunction = std::function<std::vector<Array>(std::span<const Array>)>;

/// The values of `x`, as a constant.
Array stop_gradient(const Array& x);

/// Whether this thread is inside a function that is being differentiated.
bool is_differentiating();

/// Raises, naming `operation`, if `x` is being differentiated. Call it before you hand values to
/// code outside Weft, whose results would count as constants.
void require_no_gradient(std::string_view operation, const Array& x);

/// A function's outputs, and the way back from their gradients.
struct Vjp {
  std::vector<Array> outputs;
  /// Takes a gradient for each output, or an undefined array to leave one out. Gives one for each
  /// argument and then for each variable. It keeps the function's values alive.
  ArrayFunction pullback;
};

/// Calls `function`, and records how its outputs follow from the arguments and the variables.
Vjp vjp(const ArrayFunction& function, std::span<const Array> arguments,
        std::span<const Variable> variables = {});

struct Differentiated {
  std::vector<Array> outputs;
  std::vector<Array> gradients;  ///< For each argument, and then for each variable.
};

/// The gradients of the function's first output, which has one element. The others only come along.
Differentiated differentiate(const ArrayFunction& function, std::span<const Array> arguments,
                             std::span<const Variable> variables = {});

template <class Gradient>
struct ValueAndGrad {
  Array value;
  Gradient grad;
};

/// A function that also gives the gradient for its first argument: an array, or a vector of them.
template <class Function>
auto value_and_grad(Function function) {
  return [function = std::move(function)]<class First>(const First& first, const auto&... rest) {
    if constexpr (std::is_same_v<First, Array>) {
      const auto call = [&](std::span<const Array> x) {
        return std::vector<Array>{function(x[0], rest...)};
      };
      const Differentiated result = differentiate(call, {&first, 1});
      return ValueAndGrad<Array>{result.outputs[0], result.gradients[0]};
    } else {
      const auto call = [&](std::span<const Array> x) {
        return std::vector<Array>{function(std::vector<Array>(x.begin(), x.end()), rest...)};
      };
      const Differentiated result = differentiate(call, first);
      return ValueAndGrad<std::vector<Array>>{result.outputs[0], result.gradients};
    }
  };
}

/// The same for variables that the function reads, such as `module.parameters()`.
template <class Function>
auto value_and_grad(Function function, std::vector<Variable> variables) {
  return [function = std::move(function), variables = std::move(variables)](const auto&... given) {
    const auto call = [&](std::span<const Array>) {
      return std::vector<Array>{function(given...)};
    };
    const Differentiated result = differentiate(call, {}, variables);
    return ValueAndGrad<std::vector<Array>>{result.outputs[0], result.gradients};
  };
}

/// As `value_and_grad`, without the value.
template <class Function>
auto grad(Function function) {
  return [both = value_and_grad(std::move(function))](const auto&... given) {
    return both(given...).grad;
  };
}
template <class Function>
auto grad(Function function, std::vector<Variable> variables) {
  return [both = value_and_grad(std::move(function), std::move(variables))](const auto&... given) {
    return both(given...).grad;
  };
}

/// Takes the arguments, the outputs and the outputs' gradients. Gives a gradient for each argument;
/// an undefined array is zero.
using BackwardFunction = std::function<std::vector<Array>(std::span<const Array> arguments,
                                                          std::span<const Array> outputs,
                                                          std::span<const Array> gradients)>;

/// `forward` with a gradient of your own, as a kernel needs. What it is differentiated for must be
/// among its arguments, not captured.
ArrayFunction custom_vjp(std::string name, ArrayFunction forward, BackwardFunction backward);

/// `function`, whose intermediate values the backward pass computes again instead of keeping them.
/// It is still called once, so its random numbers and its writes to variables happen once.
ArrayFunction checkpoint(ArrayFunction function);

}  // namespace weft
