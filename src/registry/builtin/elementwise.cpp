#include <array>

#include "registry/builtin/table.h"
#include "weft/autograd.h"

namespace weft::registry {
namespace {

template <class... Arguments>
struct ElementwiseRow {
  const char* name;
  Array (*function)(const Arguments&...);
};

constexpr auto unary_rows = std::to_array<ElementwiseRow<Array>>({
    {"abs", weft::abs},
    {"acos", weft::acos},
    {"acosh", weft::acosh},
    {"asin", weft::asin},
    {"asinh", weft::asinh},
    {"atan", weft::atan},
    {"atanh", weft::atanh},
    {"bitwise_invert", weft::bitwise_invert},
    {"ceil", weft::ceil},
    {"conj", weft::conj},
    {"cos", weft::cos},
    {"cosh", weft::cosh},
    {"erf", weft::erf},
    {"exp", weft::exp},
    {"expm1", weft::expm1},
    {"floor", weft::floor},
    {"imag", weft::imag},
    {"isfinite", weft::isfinite},
    {"isinf", weft::isinf},
    {"isnan", weft::isnan},
    {"log", weft::log},
    {"log10", weft::log10},
    {"log1p", weft::log1p},
    {"log2", weft::log2},
    {"logical_not", weft::logical_not},
    {"negative", weft::negative},
    {"positive", weft::positive},
    {"real", weft::real},
    {"reciprocal", weft::reciprocal},
    {"round", weft::round},
    {"rsqrt", weft::rsqrt},
    {"sign", weft::sign},
    {"signbit", weft::signbit},
    {"sin", weft::sin},
    {"sinh", weft::sinh},
    {"sqrt", weft::sqrt},
    {"square", weft::square},
    {"tan", weft::tan},
    {"tanh", weft::tanh},
    {"trunc", weft::trunc},
});

constexpr auto binary_rows = std::to_array<ElementwiseRow<Operand, Operand>>({
    {"add", weft::add},
    {"atan2", weft::atan2},
    {"bitwise_and", weft::bitwise_and},
    {"bitwise_left_shift", weft::bitwise_left_shift},
    {"bitwise_or", weft::bitwise_or},
    {"bitwise_right_shift", weft::bitwise_right_shift},
    {"bitwise_xor", weft::bitwise_xor},
    {"copysign", weft::copysign},
    {"divide", weft::divide},
    {"equal", weft::equal},
    {"floor_divide", weft::floor_divide},
    {"greater", weft::greater},
    {"greater_equal", weft::greater_equal},
    {"hypot", weft::hypot},
    {"less", weft::less},
    {"less_equal", weft::less_equal},
    {"logaddexp", weft::logaddexp},
    {"logical_and", weft::logical_and},
    {"logical_or", weft::logical_or},
    {"logical_xor", weft::logical_xor},
    {"maximum", weft::maximum},
    {"minimum", weft::minimum},
    {"multiply", weft::multiply},
    {"nextafter", weft::nextafter},
    {"not_equal", weft::not_equal},
    {"pow", weft::pow},
    {"remainder", weft::remainder},
    {"subtract", weft::subtract},
});

}  // namespace

void add_elementwise(Table& table) {
  for (const auto& [name, function] : unary_rows) table.row(name, "x: Array", function);
  for (const auto& [name, function] : binary_rows) {
    table.row(name, "x1: Operand, x2: Operand", function);
  }
  table.row("stop_gradient", "x: Array", stop_gradient);
  table.row("where", "condition: Array, x1: Operand, x2: Operand", where);
  table.row("clip", "x: Array, min: Operand | None = None, max: Operand | None = None", clip);
}

}  // namespace weft::registry
