// Differentiation over flat lists of arrays. weft/_autograd.py takes trees and modules apart.

#include "weft/autograd.h"

#include <nanobind/stl/pair.h>

#include <algorithm>

#include "array_arguments.h"
#include "binding.h"
#include "weft/autocast.h"

namespace weft::python {
namespace {

using Arrays = std::vector<Array>;
using Callback = nb::typed<nb::callable, Arrays(Arrays)>;
using BackwardCallback = nb::typed<nb::callable, ArraysWithGaps(Arrays, Arrays, Arrays)>;

Arrays listed(std::span<const Array> arrays) { return {arrays.begin(), arrays.end()}; }

/// Differentiation keeps the GIL, so these may hold Python objects.
ArrayFunction array_function(const Callback& function) {
  return [function](std::span<const Array> arrays) {
    return nb::cast<Arrays>(function(listed(arrays)));
  };
}

BackwardFunction backward_function(const BackwardCallback& function) {
  return [function](std::span<const Array> arguments, std::span<const Array> outputs,
                    std::span<const Array> gradients) {
    return with_gaps(
        nb::cast<ArraysWithGaps>(function(listed(arguments), listed(outputs), listed(gradients))));
  };
}

}  // namespace

void bind_autograd(nb::module_& module, nb::module_& internal) {
  module.def("stop_gradient", stop_gradient, "x"_a, "The values of `x`, as a constant.");
  nb::class_<Autocast>(internal, "Autocast", "Autocast is on until this object is freed.")
      .def(nb::init<DType>(), "dtype"_a);
  internal.def("is_differentiating", is_differentiating, "Whether this thread is inside `grad`.");
  internal.def(
      "differentiate",
      [](const Callback& function, const Arrays& arguments,
         const std::vector<Variable>& variables) {
        Differentiated result = differentiate(array_function(function), arguments, variables);
        return std::pair(std::move(result.outputs), std::move(result.gradients));
      },
      "function"_a, "arguments"_a, "variables"_a, "The outputs, and the gradients of the first.");
  nb::class_<Vjp>(internal, "Vjp", "A recorded call.")
      .def(
          "__init__",
          [](Vjp* self, const Callback& function, const Arrays& arguments,
             const std::vector<Variable>& variables) {
            new (self) Vjp(vjp(array_function(function), arguments, variables));
          },
          "function"_a, "arguments"_a, "variables"_a)
      .def(
          "pull_back",
          [](const Vjp& self, const ArraysWithGaps& gradients) {
            return self.pullback(with_gaps(gradients));
          },
          "gradients"_a, "The gradients of the arguments, and then of the variables.");
  internal.def(
      "call_with_vjp",
      [](const std::string& name, const Callback& forward, const BackwardCallback& backward,
         const Arrays& arguments) {
        return custom_vjp(name, array_function(forward), backward_function(backward))(arguments);
      },
      "name"_a, "forward"_a, "backward"_a, "arguments"_a,
      "Calls `forward`, with `backward` for its gradient.");
  internal.def(
      "call_as_checkpoint",
      [](const Callback& function) { checkpoint(array_function(function))({}); }, "function"_a,
      "Calls `function`, whose values the backward pass will compute again.");
}

}  // namespace weft::python
