// The elementwise functions of several operands, which promote and broadcast.

#include "core/format.h"
#include "core/integer_range.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "ops/picking.h"
#include "ops/type_rules.h"

namespace weft {
namespace {

using ops::Precision;
using ops::promoted_type;
using ops::require_bits;
using ops::require_number;
using ops::ScalarOp;

const Shape& shape_of(const Operand& operand) {
  static const Shape none;
  return operand.array() ? operand.array()->shape() : none;
}

const int64_t* host_integer(const Operand& operand) {
  return operand.scalar() ? std::get_if<int64_t>(&operand.scalar()->value()) : nullptr;
}

/// Two operands of one shape and type.
struct Pair {
  Array a;
  Array b;
};

Pair align(std::string_view operation, const Operand& a, const Operand& b, DType dtype,
           Precision precision = Precision::of_elements) {
  const Shape shape = ops::broadcast_shapes(operation, shape_of(a), shape_of(b));
  const Device device = a.array()   ? a.array()->device()
                        : b.array() ? b.array()->device()
                                    : Device();
  return {ops::conform(operation, a, shape, dtype, device, precision),
          ops::conform(operation, b, shape, dtype, device, precision)};
}

Array binary(std::string_view operation, ScalarOp op, const Pair& x, DType result) {
  return ops::make(operation, graph::Apply{op}, x.a.shape(), result, {x.a, x.b});
}

Array arithmetic(std::string_view operation, ScalarOp op, const Operand& a, const Operand& b,
                 DType dtype) {
  return binary(operation, op, align(operation, a, b, dtype, Precision::of_arithmetic), dtype);
}

Array float_arithmetic(std::string_view operation, ScalarOp op, const Operand& a,
                       const Operand& b) {
  return arithmetic(operation, op, a, b, ops::float_type(promoted_type(a, b)));
}

Array extreme(std::string_view operation, ScalarOp op, const Operand& a, const Operand& b) {
  const DType dtype = promoted_type(a, b);
  return binary(operation, op, align(operation, a, b, dtype), dtype);
}

/// Unlike `extreme`, it gives `x` all of the gradient at the bound.
Array limited(ScalarOp op, const Array& x, const Operand& bound) {
  const Pair pair = align("clip", x, bound, promoted_type(x, bound));
  const auto rule = [op](const ops::Backward& pass) {
    const bool is_floor = op == ScalarOp::maximum;
    const Array& larger = pass.inputs[is_floor ? 0 : 1];
    const Array& smaller = pass.inputs[is_floor ? 1 : 0];
    return std::vector{where(larger >= smaller, pass.gradient(), 0),
                       where(larger < smaller, pass.gradient(), 0)};
  };
  return ops::with_gradient("clip", {pair.a, pair.b}, binary("clip", op, pair, pair.a.dtype()),
                            rule);
}

/// Widens an integer type until it holds the host's number, so that `bytes < 300` is true.
Pair align_compared(std::string_view operation, const Operand& a, const Operand& b) {
  DType dtype = promoted_type(a, b);
  for (const int64_t* number : {host_integer(a), host_integer(b)}) {
    if (number && is_integer(dtype) && !integer_range(dtype).holds(*number)) {
      dtype = result_type(dtype, integer_range(i32).holds(*number) ? i32 : i64);
    }
  }
  return align(operation, a, b, dtype);
}

Array compare(std::string_view operation, ScalarOp op, const Operand& a, const Operand& b) {
  return binary(operation, op, align_compared(operation, a, b), boolean);
}

Array compare_reversed(std::string_view operation, ScalarOp op, const Operand& a,
                       const Operand& b) {
  const Pair x = align_compared(operation, a, b);
  return binary(operation, op, {x.b, x.a}, boolean);
}

DType bool_as_i8(DType dtype) { return dtype == boolean ? i8 : dtype; }

Array bitwise(std::string_view operation, ScalarOp op, const Operand& a, const Operand& b) {
  return arithmetic(operation, op, a, b, require_bits(operation, promoted_type(a, b)));
}

Array shift(std::string_view operation, ScalarOp op, const Operand& a, const Operand& b) {
  return arithmetic(operation, op, a, b, bool_as_i8(require_bits(operation, promoted_type(a, b))));
}

bool is_host_number(const Operand& operand, double number) {
  const auto matches = [&](auto value) { return static_cast<double>(value) == number; };
  return operand.scalar() && std::visit(matches, operand.scalar()->value());
}

/// Whether `bound` is past the lower (-1) or upper (1) end of an integer type, and so limits
/// nothing.
bool is_beyond(const Operand& bound, DType dtype, int end) {
  const int64_t* number = host_integer(bound);
  return number && is_integer(dtype) && !integer_range(dtype).holds(*number) &&
         (*number < 0) == (end < 0);
}

}  // namespace

Array square(const Array& x) {
  return arithmetic("square", ScalarOp::multiply, x, x, bool_as_i8(x.dtype()));
}

Array add(const Operand& a, const Operand& b) {
  return arithmetic("add", ScalarOp::add, a, b, promoted_type(a, b));
}
Array subtract(const Operand& a, const Operand& b) {
  return arithmetic("subtract", ScalarOp::subtract, a, b,
                    require_number("subtract", promoted_type(a, b)));
}
Array multiply(const Operand& a, const Operand& b) {
  return arithmetic("multiply", ScalarOp::multiply, a, b, promoted_type(a, b));
}
Array divide(const Operand& a, const Operand& b) {
  return float_arithmetic("divide", ScalarOp::divide, a, b);
}
Array floor_divide(const Operand& a, const Operand& b) {
  return arithmetic("floor_divide", ScalarOp::floor_divide, a, b, bool_as_i8(promoted_type(a, b)));
}
Array remainder(const Operand& a, const Operand& b) {
  return arithmetic("remainder", ScalarOp::remainder, a, b, bool_as_i8(promoted_type(a, b)));
}

Array pow(const Operand& a, const Operand& b) {
  const DType dtype = bool_as_i8(promoted_type(a, b));
  if (const int64_t* exponent = host_integer(b); exponent && *exponent < 0 && is_integer(dtype)) {
    fail<ValueError>("pow: {} cannot be raised to the negative power {}. Convert to a float type.",
                     dtype, *exponent);
  }
  // The general power takes hundreds of instructions, and these two are in many formulas.
  if (a.array() && (is_host_number(b, 2) || is_host_number(b, 3))) {
    const Array base = astype(*a.array(), dtype);
    return is_host_number(b, 2) ? base * base : base * base * base;
  }
  return arithmetic("pow", ScalarOp::pow, a, b, dtype);
}

Array atan2(const Operand& y, const Operand& x) {
  return float_arithmetic("atan2", ScalarOp::atan2, y, x);
}
Array hypot(const Operand& a, const Operand& b) {
  return float_arithmetic("hypot", ScalarOp::hypot, a, b);
}
Array logaddexp(const Operand& a, const Operand& b) {
  return float_arithmetic("logaddexp", ScalarOp::logaddexp, a, b);
}
Array copysign(const Operand& a, const Operand& b) {
  return float_arithmetic("copysign", ScalarOp::copysign, a, b);
}
Array nextafter(const Operand& a, const Operand& b) {
  const DType dtype = ops::float_type(promoted_type(a, b));
  return binary("nextafter", ScalarOp::nextafter, align("nextafter", a, b, dtype), dtype);
}

Array maximum(const Operand& a, const Operand& b) {
  return extreme("maximum", ScalarOp::maximum, a, b);
}
Array minimum(const Operand& a, const Operand& b) {
  return extreme("minimum", ScalarOp::minimum, a, b);
}

Array equal(const Operand& a, const Operand& b) { return compare("equal", ScalarOp::equal, a, b); }
Array not_equal(const Operand& a, const Operand& b) {
  return compare("not_equal", ScalarOp::not_equal, a, b);
}
Array less(const Operand& a, const Operand& b) { return compare("less", ScalarOp::less, a, b); }
Array less_equal(const Operand& a, const Operand& b) {
  return compare("less_equal", ScalarOp::less_equal, a, b);
}
Array greater(const Operand& a, const Operand& b) {
  return compare_reversed("greater", ScalarOp::less, a, b);
}
Array greater_equal(const Operand& a, const Operand& b) {
  return compare_reversed("greater_equal", ScalarOp::less_equal, a, b);
}

Array logical_and(const Operand& a, const Operand& b) {
  return arithmetic("logical_and", ScalarOp::bitwise_and, a, b, boolean);
}
Array logical_or(const Operand& a, const Operand& b) {
  return arithmetic("logical_or", ScalarOp::bitwise_or, a, b, boolean);
}
Array logical_xor(const Operand& a, const Operand& b) {
  return arithmetic("logical_xor", ScalarOp::bitwise_xor, a, b, boolean);
}

Array bitwise_and(const Operand& a, const Operand& b) {
  return bitwise("bitwise_and", ScalarOp::bitwise_and, a, b);
}
Array bitwise_or(const Operand& a, const Operand& b) {
  return bitwise("bitwise_or", ScalarOp::bitwise_or, a, b);
}
Array bitwise_xor(const Operand& a, const Operand& b) {
  return bitwise("bitwise_xor", ScalarOp::bitwise_xor, a, b);
}
Array bitwise_left_shift(const Operand& a, const Operand& b) {
  return shift("bitwise_left_shift", ScalarOp::shift_left, a, b);
}
Array bitwise_right_shift(const Operand& a, const Operand& b) {
  return shift("bitwise_right_shift", ScalarOp::shift_right, a, b);
}

Array where(const Array& condition, const Operand& a, const Operand& b) {
  const Shape shape = ops::broadcast_shapes(
      "where", condition.shape(), ops::broadcast_shapes("where", shape_of(a), shape_of(b)));
  const DType dtype = promoted_type(a, b);
  const Device device = condition.device();
  return ops::make("where", graph::Apply{ScalarOp::where}, shape, dtype,
                   {ops::conform("where", condition, shape, boolean, device),
                    ops::conform("where", a, shape, dtype, device),
                    ops::conform("where", b, shape, dtype, device)});
}

Array clip(const Array& x, const std::optional<Operand>& low, const std::optional<Operand>& high) {
  Array result = x;
  if (low && !is_beyond(*low, x.dtype(), -1)) result = limited(ScalarOp::maximum, result, *low);
  if (high && !is_beyond(*high, x.dtype(), 1)) result = limited(ScalarOp::minimum, result, *high);
  return ops::unshared("clip", result);
}

}  // namespace weft
