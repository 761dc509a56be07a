#pragma once

// The words of the file format. They are kept for ever, whatever the enums become.

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "export/program.h"
#include "weft/error.h"

namespace weft::exported {

template <class T>
struct Named {
  T value;
  std::string_view name;
};

inline constexpr auto dtype_names = std::to_array<Named<DType>>({
    {boolean, "bool"},
    {u8, "u8"},
    {i8, "i8"},
    {u32, "u32"},
    {i32, "i32"},
    {i64, "i64"},
    {f16, "f16"},
    {bf16, "bf16"},
    {f32, "f32"},
    {f64, "f64"},
});

inline constexpr auto reduction_names = std::to_array<Named<kernels::ReduceOp>>({
    {kernels::ReduceOp::sum, "sum"},
    {kernels::ReduceOp::prod, "prod"},
    {kernels::ReduceOp::max, "max"},
    {kernels::ReduceOp::min, "min"},
    {kernels::ReduceOp::argmax, "argmax"},
    {kernels::ReduceOp::argmin, "argmin"},
});

inline constexpr auto result_form_names = std::to_array<Named<ResultForm>>({
    {ResultForm::array, "array"},
    {ResultForm::tuple, "tuple"},
    {ResultForm::dict, "dict"},
});

/// The types that an operand or a result may have.
struct TypeRule {
  uint32_t types = 0;      ///< One bit for each DType.
  bool is_common = false;  ///< All of a function's that say so have the same type.

  bool admits(DType dtype) const { return (types >> static_cast<int>(dtype) & 1) != 0; }
};

struct ScalarFunction {
  kernels::ScalarOp value;
  std::string_view name;
  std::vector<TypeRule> operands;
  TypeRule result;
};

std::span<const ScalarFunction> scalar_functions();

/// The row of one of these tables for `value`.
template <class Table, class T>
const auto& row_for(const Table& table, T value) {
  for (const auto& row : table) {
    if (row.value == value) return row;
  }
  throw ValueError("export: the function has an operation that the file format lacks.");
}

}  // namespace weft::exported
