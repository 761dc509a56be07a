// Facts about element types.

#include <cmath>

#include "core/format.h"
#include "core/integer_range.h"
#include "weft/ops/creation.h"

namespace weft {
namespace {

FloatInfo float_info(DType dtype, int fraction_bits) {
  const int bits = 8 * itemsize(dtype);
  const int exponent_bits = bits - 1 - fraction_bits;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double eps = std::ldexp(1.0, -fraction_bits);
  const double largest = std::ldexp(2 - eps, bias);
  return {dtype, bits, eps, largest, -largest, std::ldexp(1.0, 1 - bias)};
}

}  // namespace

bool can_cast(DType from, DType to) {
  if (is_integer(from) && is_floating(to)) return itemsize(from) == 1 || to == f64;
  return result_type(from, to) == to;
}

bool isdtype(DType dtype, std::string_view kind) {
  if (kind == "bool") return dtype == boolean;
  if (kind == "signed integer") return is_integer(dtype) && integer_range(dtype).lowest < 0;
  if (kind == "unsigned integer") return is_integer(dtype) && integer_range(dtype).lowest == 0;
  if (kind == "integral") return is_integer(dtype);
  if (kind == "real floating") return is_floating(dtype);
  if (kind == "complex floating") return false;
  if (kind == "numeric") return dtype != boolean;
  fail<ValueError>(
      "isdtype: unknown kind '{}'. Use 'bool', 'signed integer', 'unsigned integer', 'integral', "
      "'real floating', 'complex floating' or 'numeric'.",
      kind);
}

FloatInfo finfo(DType dtype) {
  switch (dtype) {
    case f16: return float_info(dtype, 10);
    case bf16: return float_info(dtype, 7);
    case f32: return float_info(dtype, 23);
    case f64: return float_info(dtype, 52);
    default: fail<ValueError>("finfo: {} is not a float type. For integers, use iinfo.", dtype);
  }
}

IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype)) {
    fail<ValueError>("iinfo: {} is not an integer type. For floats, use finfo.", dtype);
  }
  const IntegerRange range = integer_range(dtype);
  return {dtype, 8 * itemsize(dtype), range.highest, range.lowest};
}

}  // namespace weft
