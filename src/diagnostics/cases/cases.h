#pragma once

// The cases that both the conformance suite and `selftest` run, each at sizes of its own.

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "diagnostics/testing/layers.h"
#include "diagnostics/testing/runner.h"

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

inline Tensor vector_of(DType dtype, const std::vector<double>& values) {
  return tensor({std::ssize(values)}, dtype, values);
}

struct Product {
  Shape a;
  Shape b;
  DType dtype = f32;
  View a_view = View::dense;
  View b_view = View::dense;
  std::optional<DType> out_dtype;
};

Case matmul_case(const Product& row);

enum class Mask : uint8_t { none, boolean, additive, padding };

struct AttentionProblem {
  DType dtype = f32;
  int64_t batch = 1;
  int64_t heads = 2;
  int64_t group = 1;  ///< Query heads for each head of keys.
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t size = 64;
  std::optional<int64_t> value_size;
  bool causal = false;
  std::optional<int64_t> window;
  Mask mask = Mask::none;
  std::optional<int64_t> valid;  ///< Keys past these hold NaN.
  bool valid_on_device = false;
  std::optional<double> scale;
  View view = View::dense;
};

Case attention_case(const AttentionProblem& problem);

struct LayerSizes {
  DType dtype;
  int64_t rows;
  int64_t width;
  int64_t head_size;
};

/// The patterns of a transformer's layer, which the planner fuses and merges.
std::vector<Case> decoder_cases(const LayerSizes& sizes);

/// Numbers that other GPU libraries have got wrong.
std::vector<Case> hard_number_cases();

}  // namespace weft::testing
