// Elementwise functions of floats: over their usual range, over every magnitude, and at the edges.

#include <cmath>
#include <string_view>

#include "conformance/suite.h"

namespace weft::testing {
namespace {

using nn::gelu;
using reference::exact;
using reference::function_ulps;
using reference::quotient_ulps;
using reference::rounded;

enum class Gives : uint8_t {
  same_type,
  floats,  ///< It takes integers too, and gives f32 for them.
  truth,
};

struct Unary {
  std::string_view name;
  Array (*function)(const Array&);
  double (*truth)(double);
  double ulps = exact;
  Gives gives = Gives::same_type;
};

const std::vector<Unary> unaries{
    {"abs", abs, std::fabs},
    {"negative", negative, [](double x) { return -x; }},
    {"sign", sign, [](double x) { return std::isnan(x) ? x : (x > 0) - (x < 0); }},
    {"square", square, [](double x) { return x * x; }, rounded},
    {"floor", floor, std::floor},
    {"ceil", ceil, std::ceil},
    {"trunc", trunc, std::trunc},
    {"round", round, std::nearbyint},
    {"reciprocal", reciprocal, [](double x) { return 1 / x; }, quotient_ulps, Gives::floats},
    {"sqrt", sqrt, std::sqrt, quotient_ulps, Gives::floats},
    {"rsqrt", rsqrt, [](double x) { return 1 / std::sqrt(x); }, function_ulps, Gives::floats},
    {"exp", exp, std::exp, function_ulps, Gives::floats},
    {"expm1", expm1, std::expm1, function_ulps, Gives::floats},
    {"log", log, std::log, function_ulps, Gives::floats},
    {"log1p", log1p, std::log1p, function_ulps, Gives::floats},
    {"sin", sin, std::sin, function_ulps, Gives::floats},
    {"cos", cos, std::cos, function_ulps, Gives::floats},
    {"log2", log2, std::log2, function_ulps, Gives::floats},
    {"log10", log10, std::log10, function_ulps, Gives::floats},
    {"tan", tan, std::tan, function_ulps, Gives::floats},
    {"asin", asin, std::asin, function_ulps, Gives::floats},
    {"acos", acos, std::acos, function_ulps, Gives::floats},
    {"atan", atan, std::atan, function_ulps, Gives::floats},
    {"sinh", sinh, std::sinh, function_ulps, Gives::floats},
    {"cosh", cosh, std::cosh, function_ulps, Gives::floats},
    {"tanh", tanh, std::tanh, function_ulps, Gives::floats},
    {"asinh", asinh, std::asinh, function_ulps, Gives::floats},
    // Some C libraries give a number for a large negative argument.
    {"acosh", acosh, [](double x) { return x < 1 ? NAN : std::acosh(x); }, function_ulps,
     Gives::floats},
    {"atanh", atanh, std::atanh, function_ulps, Gives::floats},
    {"erf", erf, std::erf, function_ulps, Gives::floats},
    {"isnan", isnan, [](double x) -> double { return std::isnan(x); }, exact, Gives::truth},
    {"isinf", isinf, [](double x) -> double { return std::isinf(x); }, exact, Gives::truth},
    {"isfinite", isfinite, [](double x) -> double { return std::isfinite(x); }, exact,
     Gives::truth},
    {"signbit", signbit, [](double x) -> double { return std::signbit(x); }, exact, Gives::truth},
    {"logical_not", logical_not, [](double x) -> double { return x == 0; }, exact, Gives::truth},
};

const std::vector<Formula> activations{
    {"relu", nn::relu, reference::relu},
    {"sigmoid", nn::sigmoid, reference::sigmoid},
    {"silu", nn::silu, reference::silu},
    {"gelu", [](const auto& x) { return gelu(x); }},
    {"gelu tanh", [](const auto& x) { return gelu(x, "tanh"); }},
};

double floored_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

double floored_quotient(double a, double b) {
  if (b == 0) return a / b;
  const double rest = std::fmod(a, b);
  const bool borrows = rest != 0 && (rest < 0) != (b < 0);
  return std::nearbyint((a - rest) / b) - (borrows ? 1 : 0);
}

struct Binary {
  std::string_view name;
  Array (*function)(const Operand&, const Operand&);
  double (*truth)(double, double);
  double ulps = exact;
  Gives gives = Gives::same_type;
};

template <class Relation>
Binary comparison(std::string_view name, Array (*function)(const Operand&, const Operand&)) {
  return {name, function, [](double a, double b) -> double { return Relation()(a, b); }, exact,
          Gives::truth};
}

const std::vector<Binary> binaries{
    {"add", add, [](double a, double b) { return a + b; }, rounded},
    {"subtract", subtract, [](double a, double b) { return a - b; }, rounded},
    {"multiply", multiply, [](double a, double b) { return a * b; }, rounded},
    {"divide", divide, [](double a, double b) { return a / b; }, quotient_ulps, Gives::floats},
    {"floor_divide", floor_divide, floored_quotient, quotient_ulps},
    {"remainder", remainder, floored_remainder, rounded},
    {"pow", pow, std::pow, function_ulps},
    {"atan2", atan2, std::atan2, function_ulps},
    {"hypot", hypot, std::hypot, function_ulps},
    {"copysign", copysign, std::copysign},
    {"maximum", maximum, [](double a, double b) { return std::isnan(a) || a > b ? a : b; }},
    {"minimum", minimum, [](double a, double b) { return std::isnan(a) || a < b ? a : b; }},
    comparison<std::equal_to<>>("equal", equal),
    comparison<std::not_equal_to<>>("not_equal", not_equal),
    comparison<std::less<>>("less", less),
    comparison<std::less_equal<>>("less_equal", less_equal),
    comparison<std::greater<>>("greater", greater),
    comparison<std::greater_equal<>>("greater_equal", greater_equal),
    comparison<std::logical_and<>>("logical_and", logical_and),
    comparison<std::logical_or<>>("logical_or", logical_or),
    {"logical_xor", logical_xor, [](double a, double b) -> double { return (a != 0) != (b != 0); },
     exact, Gives::truth},
};

const std::vector<double> edges{nan, inf,  -inf, 0.0,  -0.0, 1,    -1,  2,     -2,    3,     -3,
                                0.5, -0.5, 1.5,  -2.5, 0.1,  1e-4, 100, -100., 1000., -1000, 6e4};

/// Both signs of every normal magnitude, and of f16's subnormals.
Tensor every_magnitude(Trial& t, int64_t count, DType dtype) {
  const int highest = dtype == f16 ? 14 : dtype == f64 ? 1020 : 124;
  const int lowest = dtype == f16 ? -24 : -highest;
  const Tensor fractions = t.draw({count}, f64, {1, 2});
  return tabulate({count}, dtype, [&](int64_t i) {
    const int exponent = lowest + static_cast<int>(t.pick(highest - lowest + 1));
    return std::ldexp(fractions.elements[i].value, exponent) * (i % 2 == 0 ? 1 : -1);
  });
}

Tensor sweep(Trial& t, DType dtype) {
  return reference::concat(
      {vector_of(dtype, edges), t.draw({300}, dtype, {-1, 1}), t.draw({300}, dtype, {-10, 10}),
       t.draw({200}, dtype, {-120, 120}), every_magnitude(t, 401, dtype)},
      0);
}

/// Every pair of edges, then random pairs.
std::array<Tensor, 2> sweep_pairs(Trial& t, DType dtype) {
  const int64_t count = std::ssize(edges);
  const Tensor rows = tabulate({count * count}, dtype, [&](int64_t i) { return edges[i / count]; });
  const Tensor columns = tabulate(rows.shape, dtype, [&](int64_t i) { return edges[i % count]; });
  return {reference::concat({rows, t.draw({301}, dtype, {-20, 20}), t.draw({100}, dtype, {-9, 9}),
                             every_magnitude(t, 100, dtype)},
                            0),
          reference::concat({columns, t.draw({301}, dtype, {-8, 8}),
                             t.draw({100}, dtype, {-9, 9, true}), t.draw({100}, dtype, {0.5, 2})},
                            0)};
}

Tensor typed(Tensor result, Gives gives) {
  return gives == Gives::truth ? astype(std::move(result), boolean) : result;
}

/// Spreads the rows of a table over the types that are not floats.
DType some_integer_type(size_t row) { return all_types.at(row % 6); }

TEST_CASE("functions of one float") {
  Table table;
  size_t count = 0;
  for (const Unary& row : unaries) {
    for (const DType dtype : float_types) {
      table.add(weft::format("{} {}", row.name, dtype), [=](Trial& t) {
        const Input x = t.upload(sweep(t, dtype));
        t.expect(row.function(x.array), typed(map(x.host, row.ulps, row.truth), row.gives));
      });
    }
    if (row.gives == Gives::same_type) continue;
    const DType dtype = some_integer_type(count++);
    table.add(weft::format("{} {}", row.name, dtype), [=](Trial& t) {
      const Input x = t.input({5, 13}, dtype, View::transposed);
      t.expect(row.function(x.array), typed(map(widen(x.host), row.ulps, row.truth), row.gives));
    });
  }
  table.run();
}

TEST_CASE("activations") {
  Table table;
  for (const Formula& row : activations) {
    for (const DType dtype : {f16, bf16, f32, f64, i32}) {
      table.add(weft::format("{} {}", row.name, dtype), [=](Trial& t) {
        Tensor values = is_floating(dtype) ? sweep(t, dtype) : t.draw({77}, dtype, {-9, 9});
        // The formulas give 0 × -inf here, which the docs leave open.
        for (reference::Number& element : values.elements) {
          if (element.value == -inf) element.value = -1024;
        }
        const Input x = t.upload(values);
        t.expect(row.function(x.array), row.truth(x.host));
      });
    }
  }
  table.run();
}

TEST_CASE("functions of two floats") {
  Table table;
  for (const Binary& row : binaries) {
    for (const DType dtype : float_types) {
      table.add(weft::format("{} {}", row.name, dtype), [=](Trial& t) {
        const auto [a, b] = sweep_pairs(t, dtype);
        t.expect(row.function(t.upload(a).array, t.upload(b).array),
                 typed(map(a, b, row.ulps, row.truth), row.gives));
      });
    }
  }
  for (const DType dtype : integer_types) {
    table.add(weft::format("divide {}", dtype), [=](Trial& t) {
      const Input a = t.input({101}, dtype);
      const Input b = t.input({101}, dtype, {0, 9});
      t.expect(a.array / b.array, widen(a.host) / widen(b.host));
    });
  }
  table.run();
}

TEST_CASE("signed zeros") {
  Table table;
  for (const Unary& row : unaries) {
    if (row.gives == Gives::truth || row.truth(0) != 0) continue;
    table.add(weft::format("sign of {}(0)", row.name), [=](Trial& t) {
      const std::vector<double> values{0.0, -0.0, 0.25, -0.25, 0.75};
      const auto got = row.function(t.upload(vector_of(f32, values)).array).to_vector<double>();
      for (size_t i = 0; i < values.size(); ++i) {
        if (std::isnan(row.truth(values[i]))) continue;
        t.expect_true(std::signbit(got[i]) == std::signbit(row.truth(values[i])),
                      weft::format("{} has the right sign for {}", got[i], values[i]));
      }
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
