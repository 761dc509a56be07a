// Conversions, and the elementwise functions of one array.

#include "ops/nodes.h"
#include "ops/picking.h"
#include "ops/type_rules.h"

namespace weft {
namespace ops {

Array convert(std::string_view operation, const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return make(operation, graph::Apply{ScalarOp::cast}, x.shape(), dtype, {x});
}

Array conform(std::string_view operation, const Operand& operand, const Shape& shape, DType dtype,
              const Device& device, Precision precision) {
  if (const Array* array = operand.array()) {
    return broadcast(operation, convert(operation, *array, dtype), shape);
  }
  return constant(operation, *operand.scalar(), shape, dtype, device, precision);
}

Array float_function(std::string_view operation, ScalarOp op, const Array& x) {
  const DType dtype = float_type(x.dtype());
  return make(operation, graph::Apply{op}, x.shape(), dtype, {convert(operation, x, dtype)});
}

}  // namespace ops

namespace {

using ops::require_bits;
using ops::require_number;
using ops::ScalarOp;

Array unary(std::string_view operation, ScalarOp op, const Array& x, DType result) {
  return ops::make(operation, graph::Apply{op}, x.shape(), result, {x});
}

Array rounded(std::string_view operation, ScalarOp op, const Array& x) {
  return is_floating(x.dtype()) ? unary(operation, op, x, x.dtype()) : ops::unshared(operation, x);
}

Array classify(std::string_view operation, ScalarOp op, const Array& x, bool of_integers) {
  if (is_floating(x.dtype())) return unary(operation, op, x, boolean);
  return ops::constant(operation, of_integers, x.shape(), boolean, x.device());
}

}  // namespace

Array astype(const Array& x, DType dtype) { return ops::convert("astype", x, dtype); }

Array astype(const Array& x, DType dtype, const Device& device) {
  // The narrower type travels, so that f64 can leave or reach a device that lacks it.
  const bool casts_first = x.device().supports(dtype) && itemsize(dtype) <= itemsize(x.dtype());
  return casts_first ? astype(x, dtype).to(device) : astype(x.to(device), dtype);
}

Array abs(const Array& x) {
  return x.dtype() == boolean ? ops::unshared("abs", x) : unary("abs", ScalarOp::abs, x, x.dtype());
}
Array negative(const Array& x) {
  return unary("negative", ScalarOp::negative, x, require_number("negative", x.dtype()));
}
Array positive(const Array& x) {
  require_number("positive", x.dtype());
  return ops::unshared("positive", x);
}
Array real(const Array& x) { return x; }
Array imag(const Array& x) { return ops::constant("imag", 0, x.shape(), x.dtype(), x.device()); }
Array conj(const Array& x) { return ops::unshared("conj", x); }
Array sign(const Array& x) {
  return unary("sign", ScalarOp::sign, x, require_number("sign", x.dtype()));
}

Array reciprocal(const Array& x) {
  return ops::float_function("reciprocal", ScalarOp::reciprocal, x);
}
Array sqrt(const Array& x) { return ops::float_function("sqrt", ScalarOp::sqrt, x); }
Array rsqrt(const Array& x) { return ops::float_function("rsqrt", ScalarOp::rsqrt, x); }
Array exp(const Array& x) { return ops::float_function("exp", ScalarOp::exp, x); }
Array expm1(const Array& x) { return ops::float_function("expm1", ScalarOp::expm1, x); }
Array log(const Array& x) { return ops::float_function("log", ScalarOp::log, x); }
Array log1p(const Array& x) { return ops::float_function("log1p", ScalarOp::log1p, x); }
Array log2(const Array& x) { return ops::float_function("log2", ScalarOp::log2, x); }
Array log10(const Array& x) { return ops::float_function("log10", ScalarOp::log10, x); }
Array sin(const Array& x) { return ops::float_function("sin", ScalarOp::sin, x); }
Array cos(const Array& x) { return ops::float_function("cos", ScalarOp::cos, x); }
Array tan(const Array& x) { return ops::float_function("tan", ScalarOp::tan, x); }
Array asin(const Array& x) { return ops::float_function("asin", ScalarOp::asin, x); }
Array acos(const Array& x) { return ops::float_function("acos", ScalarOp::acos, x); }
Array atan(const Array& x) { return ops::float_function("atan", ScalarOp::atan, x); }
Array sinh(const Array& x) { return ops::float_function("sinh", ScalarOp::sinh, x); }
Array cosh(const Array& x) { return ops::float_function("cosh", ScalarOp::cosh, x); }
Array tanh(const Array& x) { return ops::float_function("tanh", ScalarOp::tanh, x); }
Array asinh(const Array& x) { return ops::float_function("asinh", ScalarOp::asinh, x); }
Array acosh(const Array& x) { return ops::float_function("acosh", ScalarOp::acosh, x); }
Array atanh(const Array& x) { return ops::float_function("atanh", ScalarOp::atanh, x); }
Array erf(const Array& x) { return ops::float_function("erf", ScalarOp::erf, x); }

Array floor(const Array& x) { return rounded("floor", ScalarOp::floor, x); }
Array ceil(const Array& x) { return rounded("ceil", ScalarOp::ceil, x); }
Array trunc(const Array& x) { return rounded("trunc", ScalarOp::trunc, x); }
Array round(const Array& x) { return rounded("round", ScalarOp::round, x); }

Array isnan(const Array& x) { return classify("isnan", ScalarOp::isnan, x, false); }
Array isinf(const Array& x) { return classify("isinf", ScalarOp::isinf, x, false); }
Array isfinite(const Array& x) { return classify("isfinite", ScalarOp::isfinite, x, true); }
Array signbit(const Array& x) {
  return is_floating(x.dtype()) ? unary("signbit", ScalarOp::signbit, x, boolean) : x < 0;
}

Array logical_not(const Array& x) {
  return unary("logical_not", ScalarOp::bitwise_invert, astype(x, boolean), boolean);
}
Array bitwise_invert(const Array& x) {
  return unary("bitwise_invert", ScalarOp::bitwise_invert, x,
               require_bits("bitwise_invert", x.dtype()));
}

}  // namespace weft
