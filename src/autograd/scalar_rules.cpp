// At corners and ties these follow PyTorch.

#include <numbers>

#include "autograd/rules.h"
#include "ops/nodes.h"

namespace weft::autograd {
namespace {

using kernels::ScalarOp;

/// A tie is shared, and a NaN takes it all.
Array extreme_gradient(const Array& g, const Array& loses, const Array& ties) {
  return where(loses, 0, where(ties, g * 0.5, g));
}

Array pow_gradient(const Array& g, const Array& base, const Array& exponent, const Array& power,
                   size_t input) {
  if (input == 0) return where(exponent == 0, 0, g * exponent * pow(base, exponent - 1));
  return g * where((base == 0) & (exponent >= 0), 0, power * log(base));
}

Array unary_gradient(std::string_view operation, ScalarOp op, const Array& g, const Array& x,
                     const Array& y) {
  using std::numbers::inv_sqrtpi;
  switch (op) {
    case ScalarOp::cast:
    case ScalarOp::demote: return g;
    case ScalarOp::negative: return -g;
    case ScalarOp::abs: return g * sign(x);
    case ScalarOp::reciprocal: return -g * y * y;
    case ScalarOp::sqrt: return g / (2 * y);
    case ScalarOp::rsqrt: return -0.5 * g * y * y * y;
    case ScalarOp::exp:
    case ScalarOp::rough_exp: return g * y;
    case ScalarOp::expm1: return g * exp(x);
    case ScalarOp::log: return g / x;
    case ScalarOp::log1p: return g / (1 + x);
    case ScalarOp::log2: return g / (x * std::numbers::ln2);
    case ScalarOp::log10: return g / (x * std::numbers::ln10);
    case ScalarOp::sin: return g * cos(x);
    case ScalarOp::cos: return -g * sin(x);
    case ScalarOp::tan: return g * (1 + y * y);
    case ScalarOp::asin: return g * rsqrt((1 - x) * (1 + x));
    case ScalarOp::acos: return -g * rsqrt((1 - x) * (1 + x));
    case ScalarOp::atan: return g / (1 + x * x);
    case ScalarOp::sinh: return g * cosh(x);
    case ScalarOp::cosh: return g * sinh(x);
    case ScalarOp::tanh: return g * (1 - y * y);
    case ScalarOp::asinh: return g * rsqrt(x * x + 1);
    case ScalarOp::acosh: return g * rsqrt((x - 1) * (x + 1));
    case ScalarOp::atanh: return g / ((1 - x) * (1 + x));
    case ScalarOp::sigmoid: return g * y * (1 - y);
    case ScalarOp::erf: return g * (2 * inv_sqrtpi) * exp(-x * x);
    case ScalarOp::normal_cdf: return g * (inv_sqrtpi / std::numbers::sqrt2) * exp(-0.5 * x * x);
    case ScalarOp::sign:
    case ScalarOp::floor:
    case ScalarOp::ceil:
    case ScalarOp::trunc:
    case ScalarOp::round: return {};
    default: fail_without_gradient(operation);
  }
}

Array binary_gradient(std::string_view operation, ScalarOp op, const Array& g, const Array& a,
                      const Array& b, const Array& y, size_t input) {
  const bool first = input == 0;
  const Array& own = first ? a : b;
  const Array& other = first ? b : a;
  switch (op) {
    case ScalarOp::add: return g;
    case ScalarOp::subtract: return first ? g : -g;
    case ScalarOp::multiply: return g * other;
    case ScalarOp::divide: return first ? g / b : -g * (y / b);
    case ScalarOp::maximum: return extreme_gradient(g, own < other, a == b);
    case ScalarOp::minimum: return extreme_gradient(g, own > other, a == b);
    case ScalarOp::remainder: return first ? g : -g * floor_divide(a, b);
    case ScalarOp::floor_divide: return {};
    case ScalarOp::pow: return pow_gradient(g, a, b, y, input);
    case ScalarOp::logaddexp:
      return g * ops::float_function(backward_name, ScalarOp::sigmoid, own - other);
    case ScalarOp::atan2: return g * (first ? b : -a) / (a * a + b * b);
    case ScalarOp::hypot: return g * own / y;
    case ScalarOp::copysign: return first ? g * sign(a) * sign(y) : Array();
    default: fail_without_gradient(operation);
  }
}

}  // namespace

Array scalar_gradient(std::string_view operation, ScalarOp op, const Backward& pass, size_t input) {
  const std::span<const Array> x = pass.inputs;
  const Array& g = pass.gradient();
  if (op == ScalarOp::where) return input == 1 ? where(x[0], g, 0) : where(x[0], 0, g);
  if (x.size() == 1) return unary_gradient(operation, op, g, x[0], pass.output());
  return binary_gradient(operation, op, g, x[0], x[1], pass.output(), input);
}

}  // namespace weft::autograd
