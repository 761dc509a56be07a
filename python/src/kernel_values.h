#pragma once

// How the values of the kernel language cross into Python.

#include <optional>

#include "binding.h"
#include "weft/kernel.h"

namespace weft::python {

/// The line of the innermost Python frame that is not part of the language's own package.
kernel::Place calling_line();

/// A Value, a Var or a number, at the calling line.
std::optional<kernel::Arg> as_kernel_operand(nb::handle object);
/// The same, but it raises for anything else, saying that it is no good as `what`.
kernel::Arg kernel_operand(std::string_view what, nb::handle object);

kernel::Arguments kernel_arguments(const std::vector<Operand>& operands);

/// Raises TypeError for the calling line.
[[noreturn]] void refuse_in_kernel(std::string_view problem);

}  // namespace weft::python

namespace nanobind::detail {

template <>
struct type_caster<weft::kernel::Arg>
    : weft::python::Caster<weft::kernel::Arg, weft::python::as_kernel_operand> {
  static constexpr auto Name =
      const_name("weft._core.lang.Value | weft._core.lang.Var | float | numpy.generic");
};

}  // namespace nanobind::detail
