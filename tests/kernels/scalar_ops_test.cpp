// The scalar operations against the C library's long double, with the CPU's arithmetic and with the
// weakest that a GPU may have.

#include "kernels/scalar_ops.h"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "backend/cpu/strip_function.h"
#include "core/format.h"
#include "kernels/threefry.h"

namespace weft::kernels {
namespace {

using Real = long double;
using lang::Op;

/// `function` with every fma rounded twice, and every float division a product with a reciprocal.
lang::Kernel weaken(const lang::Kernel& function) {
  lang::Kernel weak = function;
  weak.code.clear();
  std::vector<lang::Id> renamed;
  for (lang::Instruction step : function.code) {
    const auto append = [&](Op op, lang::Id a, lang::Id b, uint64_t literal = 0) {
      weak.code.push_back({op, step.type, -1, {a, b, lang::no_id}, literal});
      return static_cast<lang::Id>(weak.code.size() - 1);
    };
    for (lang::Id& arg : step.args) arg = arg == lang::no_id ? arg : renamed[arg];
    const auto [a, b, c] = step.args;
    if (step.op == Op::fma) {
      append(Op::add, append(Op::mul, a, b), c);
    } else if (step.op == Op::div && step.type == lang::Type::f32) {
      const lang::Id one =
          append(Op::constant, lang::no_id, lang::no_id, std::bit_cast<uint32_t>(1.0F));
      append(Op::mul, a, append(Op::div, one, b));
    } else {
      weak.code.push_back(step);
    }
    renamed.push_back(static_cast<lang::Id>(weak.code.size() - 1));
  }
  weak.sources.resize(weak.code.size());
  for (lang::Id& result : weak.results) result = renamed[result];
  return weak;
}

lang::Kernel trace(ScalarOp op, size_t arity, DType input, DType output) {
  // Operations on 32-bit types must get by without the 64-bit ones.
  const lang::Features features{.int64 = input == i64 || output == i64,
                                .float64 = input == f64 || output == f64};
  const std::vector<lang::Type> types(arity, lang::compute_type(input));
  return lang::trace_function("test", features, types, [&](std::span<const lang::Value> arguments) {
    return std::vector{apply(op, arguments, input, output)};
  });
}

template <class Out, class In>
std::vector<Out> run(const lang::Kernel& kernel, const std::vector<std::vector<In>>& columns) {
  const backend::cpu::StripFunction function(kernel);
  std::vector<Out> results(columns[0].size());
  for (size_t first = 0; first < results.size(); first += backend::cpu::strip_length) {
    std::vector<const void*> arguments;
    arguments.reserve(columns.size());
    for (const auto& column : columns) arguments.push_back(&column[first]);
    void* const result = &results[first];
    function.run(std::min(backend::cpu::strip_length, results.size() - first), arguments,
                 {&result, 1});
  }
  return results;
}

template <class T>
std::vector<T> edges() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T size : {T(0), Limits::denorm_min(), Limits::min(), T(0.5), T(1), T(2), T(3), T(1000),
                       Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

/// Draws from every binade, and densely from the ranges where functions change method or overflow.
template <class T>
std::vector<T> samples(uint64_t seed, int count = 20'000) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::mt19937_64 engine(seed);
  std::vector<T> values;
  for (int i = 0; i < count; ++i) {
    values.push_back(std::bit_cast<T>(static_cast<Bits>(engine())));
    for (const T range : {2, 8, 110, 760, 20'000}) {
      values.push_back(std::uniform_real_distribution<T>(-range, range)(engine));
    }
  }
  return values;
}

/// Infinite unless NaN, infinities and the signs of zeros agree.
template <class T>
double ulps(T got, Real exact) {
  using Limits = std::numeric_limits<T>;
  const T rounded = static_cast<T>(exact);
  if (std::isnan(got) && std::isnan(exact)) return 0;
  if (std::isnan(got) || std::isnan(exact) || std::signbit(got) != std::signbit(exact))
    return INFINITY;
  if (got == rounded) return 0;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(got - exact), Limits::digits - 1 - exponent));
}

using Reference = Real (*)(Real, Real);

template <class T>
void check_accuracy(ScalarOp op, const std::vector<std::vector<T>>& columns, Reference reference,
                    double bound) {
  const lang::Kernel kernel = trace(op, columns.size(), dtype_of<T>(), dtype_of<T>());
  std::vector<Real> exact(columns[0].size());
  for (size_t i = 0; i < exact.size(); ++i)
    exact[i] = reference(columns.front()[i], columns.back()[i]);
  for (const bool weak : {false, true}) {
    const std::vector<T> results = run<T>(weak ? weaken(kernel) : kernel, columns);
    double worst = 0;
    size_t at = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      // The reciprocal of a subnormal overflows, and a GPU may flush that divisor anyway.
      if (weak && op == ScalarOp::divide && std::fpclassify(columns.back()[i]) == FP_SUBNORMAL)
        continue;
      const double error = ulps(results[i], exact[i]);
      if (error <= worst) continue;
      worst = error;
      at = i;
    }
    INFO(format("{} {}{} of {}, {} gave {}", to_string(op), dtype_of<T>(), weak ? " (weak)" : "",
                columns.front()[at], columns.back()[at], results[at]));
    CHECK(worst <= bound);
  }
}

/// Random pairs, and every pair of edge values.
template <class T>
std::vector<std::vector<T>> pairs(int count) {
  std::vector<std::vector<T>> columns{samples<T>(1, count), samples<T>(2, count)};
  for (const T a : edges<T>()) {
    for (const T b : edges<T>()) {
      columns[0].push_back(a);
      columns[1].push_back(b);
    }
  }
  return columns;
}

TEST_CASE_TEMPLATE("functions of one float are accurate over the whole range", T, float, double) {
  const std::pair<ScalarOp, Reference> functions[] = {
      {ScalarOp::exp, [](Real x, Real) { return std::exp(x); }},
      {ScalarOp::expm1, [](Real x, Real) { return std::expm1(x); }},
      {ScalarOp::log, [](Real x, Real) { return std::log(x); }},
      {ScalarOp::log1p, [](Real x, Real) { return std::log1p(x); }},
      {ScalarOp::sin, [](Real x, Real) { return std::sin(x); }},
      {ScalarOp::cos, [](Real x, Real) { return std::cos(x); }},
      {ScalarOp::log2, [](Real x, Real) { return std::log2(x); }},
      {ScalarOp::log10, [](Real x, Real) { return std::log10(x); }},
      {ScalarOp::tan, [](Real x, Real) { return std::tan(x); }},
      {ScalarOp::asin, [](Real x, Real) { return std::asin(x); }},
      {ScalarOp::acos, [](Real x, Real) { return std::acos(x); }},
      {ScalarOp::atan, [](Real x, Real) { return std::atan(x); }},
      {ScalarOp::sinh, [](Real x, Real) { return std::sinh(x); }},
      {ScalarOp::cosh, [](Real x, Real) { return std::cosh(x); }},
      {ScalarOp::tanh, [](Real x, Real) { return std::tanh(x); }},
      {ScalarOp::asinh, [](Real x, Real) { return std::asinh(x); }},
      {ScalarOp::acosh, [](Real x, Real) { return std::acosh(x); }},
      {ScalarOp::atanh, [](Real x, Real) { return std::atanh(x); }},
      {ScalarOp::sigmoid, [](Real x, Real) { return 1 / (1 + std::exp(-x)); }},
      {ScalarOp::erf, [](Real x, Real) { return std::erf(x); }},
      {ScalarOp::rsqrt, [](Real x, Real) { return 1 / std::sqrt(x); }},
  };
  std::vector<T> x = samples<T>(0);
  for (const T edge : edges<T>()) x.push_back(edge);
  for (const auto& [op, reference] : functions) check_accuracy<T>(op, {x}, reference, 4);
}

TEST_CASE_TEMPLATE("sin, cos and tan are accurate beside their zeros", T, float, double) {
  // The first two are the f32 and the f64 nearest to a multiple of π/2.
  std::vector<T> x{std::ldexp(T(16367173), 72), std::ldexp(T(6381956970095103), 797)};
  for (int64_t k = 1; k < 1'000'000'000'000; k += (k + 4999) / 5000) {
    x.push_back(static_cast<T>(k * std::numbers::pi_v<Real> / 2));
  }
  check_accuracy<T>(ScalarOp::sin, {x}, [](Real v, Real) { return std::sin(v); }, 4);
  check_accuracy<T>(ScalarOp::cos, {x}, [](Real v, Real) { return std::cos(v); }, 4);
  check_accuracy<T>(ScalarOp::tan, {x}, [](Real v, Real) { return std::tan(v); }, 4);
}

TEST_CASE_TEMPLATE("logarithms of whole powers of their base are exact", T, float, double) {
  std::vector<T> twos;
  std::vector<T> tens{1};
  for (int k = -149; k < 128; ++k) twos.push_back(std::ldexp(T(1), k));
  while (tens.size() <= 10) tens.push_back(tens.back() * 10);
  check_accuracy<T>(
      ScalarOp::log2, {twos}, [](Real x, Real) { return std::round(std::log2(x)); }, 0);
  check_accuracy<T>(
      ScalarOp::log10, {tens}, [](Real x, Real) { return std::round(std::log10(x)); }, 0);
}

TEST_CASE_TEMPLATE("functions of two floats are accurate over the whole range", T, float, double) {
  const std::vector<std::vector<T>> columns = pairs<T>(5000);
  const Reference next_after = [](Real a, Real b) -> Real {
    return std::nextafter(static_cast<T>(a), static_cast<T>(b));
  };
  check_accuracy<T>(ScalarOp::atan2, columns, [](Real y, Real x) { return std::atan2(y, x); }, 4);
  check_accuracy<T>(ScalarOp::hypot, columns, [](Real x, Real y) { return std::hypot(x, y); }, 2);
  check_accuracy<T>(ScalarOp::nextafter, columns, next_after, 0);
}

TEST_CASE_TEMPLATE("pow follows C, up to the largest results", T, float, double) {
  std::vector<std::vector<T>> columns = pairs<T>(2000);
  const T largest_log = std::log(std::numeric_limits<T>::max());
  std::mt19937_64 engine(3);
  for (const T sample : samples<T>(4, 5000)) {
    columns[0].push_back(std::abs(sample));
    columns[1].push_back(std::uniform_real_distribution<T>(-largest_log, largest_log)(engine) /
                         std::log(std::abs(sample)));
  }
  check_accuracy<T>(ScalarOp::pow, columns, [](Real x, Real y) { return std::pow(x, y); }, 2);
}

TEST_CASE_TEMPLATE("whole powers are exact", T, float, double) {
  std::vector<std::vector<T>> columns(2);
  for (int base = -300; base <= 300; ++base) {
    for (int exponent = 0; exponent < 24 && std::abs(std::pow(base, exponent)) < 0x1p24;
         ++exponent) {
      columns[0].push_back(static_cast<T>(base));
      columns[1].push_back(static_cast<T>(exponent));
    }
  }
  check_accuracy<T>(ScalarOp::pow, columns, [](Real x, Real y) { return std::pow(x, y); }, 0);
}

Real floor_remainder(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  return rest == 0 ? std::copysign(rest, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

Real floor_quotient(Real a, Real b) {
  if (b == 0) return a / b;
  const Real rest = std::fmod(a, b);
  const Real whole = std::round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return whole == 0 ? std::copysign(whole, a / b) : whole;
}

TEST_CASE_TEMPLATE("division and remainders of floats", T, float, double) {
  const std::vector<std::vector<T>> columns = pairs<T>(2000);
  check_accuracy<T>(ScalarOp::divide, columns, [](Real a, Real b) { return a / b; }, 2);
  check_accuracy<T>(ScalarOp::remainder, columns, floor_remainder, 0.5001);
  check_accuracy<T>(ScalarOp::floor_divide, columns, floor_quotient, 2);
}

template <class Out, class In>
Out cast_one(In value, DType output) {
  return run<Out, In>(trace(ScalarOp::cast, 1, dtype_of<In>(), output), {{value}})[0];
}

TEST_CASE("casts to 16-bit floats round once") {
  // Each is a hair from a tie, and would land on it as an f32.
  CHECK(cast_one<float>(1 + 0x1p-11 + 0x1p-40, f16) == 1 + 0x1p-10F);
  CHECK(cast_one<float>(-(1 + 0x3p-11 - 0x1p-40), f16) == -(1 + 0x1p-10F));
  CHECK(cast_one<float>(1 + 0x1p-8 + 0x1p-40, bf16) == 1 + 0x1p-7F);
  CHECK(cast_one<float>((1 << 30) + (1 << 22) + 1, bf16) == 0x1p30F + 0x1p23F);
  CHECK(cast_one<float>(-(int64_t{0x101} << 52) - 1, bf16) == -0x102p52F);
  CHECK(cast_one<float>(INT32_MAX, bf16) == 0x1p31F);
  CHECK(cast_one<float>(-1e300, bf16) == -INFINITY);
}

TEST_CASE("casts to integers saturate") {
  CHECK(cast_one<int32_t>(3e9F, i32) == INT32_MAX);
  CHECK(cast_one<int32_t>(-2.9F, i32) == -2);
  CHECK(cast_one<int32_t>(NAN, i32) == 0);
  CHECK(cast_one<int32_t>(-200.0F, i8) == -128);
  CHECK(cast_one<uint32_t>(-1.0F, u8) == 0);
  CHECK(cast_one<uint32_t>(4e9F, u32) == 4'000'000'000);
  CHECK(cast_one<int64_t>(0x1p63, i64) == INT64_MAX);
}

TEST_CASE("Threefry gives the published answers") {
  using Words = std::array<uint32_t, 2>;
  CHECK(threefry<uint32_t>({0, 0}, {0, 0}) == Words{0x6b200159, 0x99ba4efe});
  CHECK(threefry<uint32_t>({~0U, ~0U}, {~0U, ~0U}) == Words{0x1cb996fc, 0xbb002be7});
  CHECK(threefry<uint32_t>({0x13198a2e, 0x03707344}, {0x243f6a88, 0x85a308d3}) ==
        Words{0xc4923a9c, 0x483df7a0});

  const auto traced =
      run<uint32_t, uint32_t>(trace(ScalarOp::random_bits, 3, u32, u32), {{0, 5}, {0, 6}, {0, 7}});
  CHECK(traced == std::vector<uint32_t>{0x6b200159, threefry<uint32_t>({5, 6}, {7, 0})[0]});
}

TEST_CASE("random_below scales the whole fraction") {
  // A hair below and above a third, whose triples differ only by a carry from the lowest word.
  constexpr int64_t third = 0x5555555555555555;
  const auto results =
      run<int64_t, int64_t>(trace(ScalarOp::random_below, 3, i64, i64),
                            {{3, 3, -1}, {third, third + 1, -1}, {third, third, -1}});
  CHECK(results == std::vector<int64_t>{0, 1, -2});
}

}  // namespace
}  // namespace weft::kernels
