// The functions of the kernel language, and the types that they take and give.

#include <algorithm>

#include "core/integer_range.h"
#include "custom/front_end.h"
#include "custom/tracer.h"

namespace weft::kernel {
namespace {

using kernels::ScalarOp;
using ops::Precision;

/// How a function treats the type that its arguments promote to.
enum class Rule : uint8_t {
  any,
  selects,   ///< Any, and host numbers round as the elements beside them did.
  number,    ///< Not bool.
  counts,    ///< Bool becomes i8.
  adds,      ///< Bool becomes i32, as in C++ and Python, where arrays would give an `or`.
  real,      ///< Integers become f32.
  bits,      ///< Not floats.
  shifts,    ///< Not floats, and bool becomes i8.
  logical,   ///< All become bool.
  compares,  ///< Any, widened to hold a host integer; gives bool.
  rounds,    ///< Integers stay as they are.
  tests,     ///< As `real`; gives bool.
};

using Values = const std::vector<Expr>&;

/// It is one ScalarOp, or is composed of other functions.
struct Function {
  std::string_view name;
  int arity;
  Rule rule;
  std::variant<ScalarOp, Expr (*)(Tracer&, Values)> body;
};

Expr truncated_remainder(Tracer& tracer, Values x) {
  if (is_floating(x[0].dtype())) {
    tracer.reject("% takes integers, not {}. Use remainder.", x[0].dtype());
  }
  const Expr rest = remainder(x[0], x[1]);
  if (tracer.range(x[0]).lowest >= 0 && tracer.range(x[1]).lowest >= 0) return rest;
  const Expr signs_differ = (x[0] ^ x[1]) < 0;
  const Expr rounded_down = signs_differ & (rest != 0);
  return where(rounded_down, rest - x[1], rest);
}

Expr quotient(Tracer& tracer, Values x) {
  if (is_floating(x[0].dtype())) return divide(x[0], x[1]);
  if (tracer.range(x[0]).lowest >= 0 && tracer.range(x[1]).lowest >= 0) {
    return floor_divide(x[0], x[1]);
  }
  return floor_divide(x[0] - truncated_remainder(tracer, x), x[1]);
}

Expr multiply_add(Tracer& tracer, Values x) {
  return is_floating(x[0].dtype()) ? tracer.fma(x[0], x[1], x[2]) : x[0] * x[1] + x[2];
}

using S = ScalarOp;

constexpr auto function_table = std::to_array<Function>({
    {"add", 2, Rule::adds, S::add},
    {"subtract", 2, Rule::adds, S::subtract},
    {"multiply", 2, Rule::any, S::multiply},
    {"divide", 2, Rule::real, S::divide},
    {"floor_divide", 2, Rule::counts, S::floor_divide},
    {"remainder", 2, Rule::counts, S::remainder},
    {"quotient", 2, Rule::counts, quotient},
    {"truncated_remainder", 2, Rule::counts, truncated_remainder},
    {"pow", 2, Rule::counts, S::pow},
    {"fma", 3, Rule::number, multiply_add},
    {"negative", 1, Rule::number, S::negative},
    {"abs", 1, Rule::number, S::abs},
    {"sign", 1, Rule::number, S::sign},
    {"square", 1, Rule::counts, +[](Tracer&, Values x) { return x[0] * x[0]; }},
    {"minimum", 2, Rule::selects, S::minimum},
    {"maximum", 2, Rule::selects, S::maximum},
    {"clip", 3, Rule::selects, +[](Tracer&, Values x) { return min(max(x[0], x[1]), x[2]); }},
    {"where", 3, Rule::selects, S::where},

    {"equal", 2, Rule::compares, S::equal},
    {"not_equal", 2, Rule::compares, S::not_equal},
    {"less", 2, Rule::compares, S::less},
    {"less_equal", 2, Rule::compares, S::less_equal},
    {"greater", 2, Rule::compares, +[](Tracer&, Values x) { return x[1] < x[0]; }},
    {"greater_equal", 2, Rule::compares, +[](Tracer&, Values x) { return x[1] <= x[0]; }},
    {"logical_and", 2, Rule::logical, S::bitwise_and},
    {"logical_or", 2, Rule::logical, S::bitwise_or},
    {"logical_xor", 2, Rule::logical, S::bitwise_xor},
    {"logical_not", 1, Rule::logical, S::bitwise_invert},
    {"bitwise_and", 2, Rule::bits, S::bitwise_and},
    {"bitwise_or", 2, Rule::bits, S::bitwise_or},
    {"bitwise_xor", 2, Rule::bits, S::bitwise_xor},
    {"bitwise_invert", 1, Rule::bits, S::bitwise_invert},
    {"bitwise_left_shift", 2, Rule::shifts, S::shift_left},
    {"bitwise_right_shift", 2, Rule::shifts, S::shift_right},

    {"reciprocal", 1, Rule::real, S::reciprocal},
    {"sqrt", 1, Rule::real, S::sqrt},
    {"rsqrt", 1, Rule::real, S::rsqrt},
    {"exp", 1, Rule::real, S::exp},
    {"exp2", 1, Rule::real, +[](Tracer&, Values x) { return pow(2, x[0]); }},
    {"expm1", 1, Rule::real, S::expm1},
    {"log", 1, Rule::real, S::log},
    {"log1p", 1, Rule::real, S::log1p},
    {"log2", 1, Rule::real, S::log2},
    {"log10", 1, Rule::real, S::log10},
    {"logaddexp", 2, Rule::real, S::logaddexp},
    {"sin", 1, Rule::real, S::sin},
    {"cos", 1, Rule::real, S::cos},
    {"tan", 1, Rule::real, S::tan},
    {"asin", 1, Rule::real, S::asin},
    {"acos", 1, Rule::real, S::acos},
    {"atan", 1, Rule::real, S::atan},
    {"atan2", 2, Rule::real, S::atan2},
    {"hypot", 2, Rule::real, S::hypot},
    {"sinh", 1, Rule::real, S::sinh},
    {"cosh", 1, Rule::real, S::cosh},
    {"tanh", 1, Rule::real, S::tanh},
    {"asinh", 1, Rule::real, S::asinh},
    {"acosh", 1, Rule::real, S::acosh},
    {"atanh", 1, Rule::real, S::atanh},
    {"sigmoid", 1, Rule::real, S::sigmoid},
    {"erf", 1, Rule::real, S::erf},
    {"copysign", 2, Rule::real, S::copysign},
    {"nextafter", 2, Rule::real, S::nextafter},
    {"floor", 1, Rule::rounds, S::floor},
    {"ceil", 1, Rule::rounds, S::ceil},
    {"trunc", 1, Rule::rounds, S::trunc},
    {"round", 1, Rule::rounds, S::round},
    {"isnan", 1, Rule::tests, S::isnan},
    {"isinf", 1, Rule::tests, S::isinf},
    {"isfinite", 1, Rule::tests, S::isfinite},
    {"signbit", 1, Rule::tests, S::signbit},
});

/// Host numbers are weak, unless there is nothing else.
DType promote(std::span<const Arg> arguments, Rule rule) {
  std::optional<DType> strong;
  for (const Arg& x : arguments) {
    if (x.expr()) strong = result_type(strong.value_or(boolean), x.expr()->dtype());
  }
  DType dtype = strong.value_or(boolean);
  for (const Arg& x : arguments) {
    if (x.expr()) continue;
    const DType own = default_type(*x.number());
    if (kind_of(own) > kind_of(dtype)) dtype = own;
    const int64_t* integer = std::get_if<int64_t>(&x.number()->value());
    const bool may_widen = !strong || rule == Rule::compares;
    if (may_widen && integer && is_integer(dtype) && !integer_range(dtype).holds(*integer)) {
      dtype = result_type(dtype, own);
    }
  }
  return dtype;
}

DType argument_type(const Tracer& tracer, const Function& function, DType promoted) {
  const Rule rule = function.rule;
  if (rule == Rule::number && promoted == boolean) {
    tracer.reject("{} does not take bool. Convert it with cast.", function.name);
  }
  if ((rule == Rule::bits || rule == Rule::shifts) && is_floating(promoted)) {
    tracer.reject("{} takes integers or bool, not {}. Convert with cast or bitcast.", function.name,
                  promoted);
  }
  if (rule == Rule::real || rule == Rule::tests) return ops::float_type(promoted);
  if (rule == Rule::logical) return boolean;
  if (rule == Rule::adds && promoted == boolean) return i32;
  return (rule == Rule::counts || rule == Rule::shifts) && promoted == boolean ? i8 : promoted;
}

bool is_number(const Arg& x, double wanted) {
  const auto matches = [&](auto value) { return static_cast<double>(value) == wanted; };
  return x.number() && std::visit(matches, x.number()->value());
}

}  // namespace

Expr detail::call(std::string_view name, const Args& arguments) {
  // NOLINTNEXTLINE(readability-qualified-auto): only some libraries make this iterator a pointer.
  const auto function = std::ranges::find(function_table, name, &Function::name);
  if (function == function_table.end() || function->arity != std::ssize(arguments)) {
    fail<TypeError>("kernels have no function {} of {} arguments.", name, arguments.size());
  }
  const Tracer::Call tracer(arguments[0].place());
  const Rule rule = function->rule;

  std::vector<Expr> values;
  if (name == "where") values.push_back(tracer->convert(arguments[0], boolean));
  const auto operands = std::span(arguments).subspan(values.size());
  const DType dtype = argument_type(*tracer, *function, promote(operands, rule));
  const bool is_exact = rule == Rule::selects || rule == Rule::compares;
  for (const Arg& x : operands) {
    values.push_back(
        tracer->convert(x, dtype, is_exact ? Precision::of_elements : Precision::of_arithmetic));
  }

  if (rule == Rule::rounds && !is_floating(dtype)) return values[0];
  // The general power takes hundreds of instructions.
  if (name == "pow" && is_number(arguments[1], 2)) return square(values[0]);
  if (name == "pow" && is_number(arguments[1], 3)) return square(values[0]) * values[0];
  if (const ScalarOp* op = std::get_if<ScalarOp>(&function->body)) {
    return tracer->apply(*op, values,
                         rule == Rule::compares || rule == Rule::tests ? boolean : dtype);
  }
  return std::get<1>(function->body)(*tracer, values);
}

std::vector<std::pair<std::string_view, int>> functions() {
  std::vector<std::pair<std::string_view, int>> listed;
  listed.reserve(function_table.size());
  for (const Function& function : function_table)
    listed.emplace_back(function.name, function.arity);
  return listed;
}

Expr cast(const Arg& x, DType dtype) {
  const Tracer::Call tracer(x.place());
  // Arithmetic on 16-bit floats keeps 32 bits, so even a cast to their own type has work to do.
  const bool rounds = x.expr() && x.expr()->dtype() == dtype && itemsize(dtype) == 2;
  return rounds ? tracer->convert(tracer->convert(x, f32), dtype) : tracer->convert(x, dtype);
}

Expr bitcast(const Arg& x, DType dtype) {
  const Tracer::Call tracer(x.place());
  const Expr value = tracer->typed(x);
  if (itemsize(dtype) < 4 || itemsize(dtype) != itemsize(value.dtype())) {
    tracer->reject("bitcast cannot turn {} into {}. Use two types of 4 bytes, or of 8.",
                   value.dtype(), dtype);
  }
  if (is_floating(dtype) == is_floating(value.dtype())) return tracer->convert(value, dtype);
  return tracer->bitcast(value, dtype);
}

void print(std::string_view text, const Args& values, Place at) {
  const Tracer::Call tracer(at);
  std::vector<std::string> texts;
  for (size_t gap = text.find("{}"); gap != std::string_view::npos; gap = text.find("{}")) {
    texts.emplace_back(text.substr(0, gap));
    text.remove_prefix(gap + 2);
  }
  if (texts.size() != values.size()) {
    tracer->reject<ValueError>("print has {} gaps and {} values. Write one {{}} for each.",
                               texts.size(), values.size());
  }
  texts.emplace_back(text);
  std::vector<Expr> typed;
  for (const Arg& value : values) typed.push_back(tracer->typed(value));
  tracer->with_active_threads([&] { tracer->print(texts, typed); });
}

}  // namespace weft::kernel
