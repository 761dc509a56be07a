#pragma once

// What every file of the conformance suite uses. See tests/support/table.h for how to run a part.

#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "core/format.h"
#include "support/layers.h"
#include "support/table.h"
#include "weft/nn.h"

namespace weft::testing {

using reference::tabulate;
using reference::tensor;

inline constexpr std::array all_types{boolean, u8, i8, u32, i32, i64, f16, bf16, f32, f64};
inline constexpr std::array float_types{f16, bf16, f32, f64};
inline constexpr std::array integer_types{u8, i8, u32, i32, i64};
inline constexpr std::array all_views{View::dense,   View::transposed, View::offset,
                                      View::stepped, View::flipped,    View::broadcast};

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// A function of one array, and the same function of a host tensor.
struct Formula {
  template <class Generic>
  Formula(std::string text, Generic generic) : Formula(std::move(text), generic, generic) {}
  Formula(std::string text, Array (*on_device)(const Array&), Tensor (*on_host)(const Tensor&))
      : name(std::move(text)), function(on_device), truth(on_host) {}

  std::string name;
  Array (*function)(const Array&);
  Tensor (*truth)(const Tensor&);
};

inline Tensor vector_of(DType dtype, const std::vector<double>& values) {
  return tensor({std::ssize(values)}, dtype, values);
}

}  // namespace weft::testing
