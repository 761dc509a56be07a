#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "backend/cpu/strip_function.h"
#include "core/half.h"
#include "each_simd_target.h"
#include "lang/trace.h"
#include "weft/error.h"

namespace weft::backend::cpu {
namespace {

using lang::Type;
using lang::Value;
using Values = std::span<const Value>;

template <class T>
constexpr Type type_of = std::is_same_v<T, float>     ? Type::f32
                         : std::is_same_v<T, double>  ? Type::f64
                         : std::is_same_v<T, int64_t> ? Type::i64
                         : std::is_same_v<T, int32_t> ? Type::i32
                                                      : Type::u32;

StripFunction make(const std::vector<Type>& arguments,
                   const std::function<std::vector<Value>(Values)>& body) {
  const lang::Features features{.half_packing = true, .int64 = true, .float64 = true};
  return StripFunction(lang::trace_function("test", features, arguments, body));
}

/// The type's edge cases, then values of every magnitude.
template <class T>
std::vector<T> samples() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{
      0, 1, 2, 7, static_cast<T>(-1), Limits::max(), Limits::lowest(), Limits::min()};
  std::mt19937_64 random(1);
  if constexpr (std::is_floating_point_v<T>) {
    values.insert(values.end(), {-0.0, 0.5, -0.5, 1.5, 2.5, 65520, 3e9, Limits::denorm_min(),
                                 Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
    for (int i = -30; i < 64; i += 2)
      values.push_back(std::ldexp(std::uniform_real_distribution<T>(-1, 1)(random), i));
  } else {
    for (int i = 0; i < 64; ++i) values.push_back(static_cast<T>(random()) >> (i % Limits::digits));
  }
  return values;
}

template <class Out, class In>
std::vector<Out> apply(const StripFunction& function, const std::vector<In>& a,
                       const std::vector<In>& b) {
  std::vector<Out> out(a.size());
  for (size_t i = 0; i < a.size(); i += strip_length) {
    function.run(std::min(strip_length, a.size() - i), std::array<const void*, 2>{&a[i], &b[i]},
                 std::array<void*, 1>{&out[i]});
  }
  return out;
}

template <class T>
bool identical(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  }
  return a == b;
}

/// Runs `traced` on all pairs of samples. `expected` gives nothing where any result will do.
template <class In, class Out = In>
void compare(std::string_view name, const std::function<Value(Value, Value)>& traced,
             const std::type_identity_t<std::function<std::optional<Out>(In, In)>>& expected) {
  const std::vector<In> values = samples<In>();
  std::vector<In> a;
  std::vector<In> b;
  for (const In value : values) {
    a.insert(a.end(), values.size(), value);
    b.insert(b.end(), values.begin(), values.end());
  }
  const auto function =
      make({type_of<In>, type_of<In>}, [&](Values x) { return std::vector{traced(x[0], x[1])}; });
  const std::vector<Out> out = apply<Out>(function, a, b);
  size_t i = 0;
  while (i + 1 < out.size() && identical(out[i], expected(a[i], b[i]).value_or(out[i]))) ++i;
  CHECK_MESSAGE(identical(out[i], expected(a[i], b[i]).value_or(out[i])), name, " of ",
                lang::to_string(type_of<In>), " ", a[i], ", ", b[i], " gave ", out[i]);
}

template <class T>
std::optional<T> only_if(bool defined, T value) {
  return defined ? std::optional(value) : std::nullopt;
}

template <class To, class From>
void compare_conversion() {
  compare<From, To>(
      "convert", [](Value a, Value) { return convert(a, type_of<To>); },
      [](From a, From) -> std::optional<To> {
        using Limits = std::numeric_limits<To>;
        if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
          if (!(a >= static_cast<From>(Limits::min()) && a < std::ldexp(1.0, Limits::digits)))
            return {};
        }
        return static_cast<To>(a);
      });
}

template <class T>
void compare_numbers() {
  compare<T, int32_t>(
      "<", [](Value a, Value b) { return a < b; }, [](T a, T b) { return -(a < b); });
  compare<T, int32_t>(
      "<=", [](Value a, Value b) { return a <= b; }, [](T a, T b) { return -(a <= b); });
  compare<T, int32_t>(
      "==", [](Value a, Value b) { return a == b; }, [](T a, T b) { return -(a == b); });
  compare<T, int32_t>(
      "!=", [](Value a, Value b) { return a != b; }, [](T a, T b) { return -(a != b); });
  compare<T>(
      "select", [](Value a, Value b) { return select(a < 2, a, b); },
      [](T a, T b) { return a < 2 ? a : b; });
  compare<T>(
      "min", [](Value a, Value b) { return min(a, b); },
      [](T a, T b) { return only_if(a < b || b < a, std::min(a, b)); });
  compare<T>(
      "max", [](Value a, Value b) { return max(a, b); },
      [](T a, T b) { return only_if(a < b || b < a, std::max(a, b)); });
  compare_conversion<uint32_t, T>();
  compare_conversion<int32_t, T>();
  compare_conversion<int64_t, T>();
  compare_conversion<float, T>();
  compare_conversion<double, T>();
}

TEST_CASE_TEMPLATE("cpu strips: integer arithmetic", T, uint32_t, int32_t, int64_t) {
  using Bits = std::make_unsigned_t<T>;
  const auto divides = [](T a, T b) {
    return b != 0 && !(std::cmp_equal(b, -1) && a == std::numeric_limits<T>::min());
  };
  const auto count = [](Value b) { return convert(b, Type::u32) & (sizeof(T) * 8 - 1); };
  on_each_target([&] {
    compare_numbers<T>();
    compare<T>(
        "+ * -", [](Value a, Value b) { return (a + b) * a - b; },
        [](Bits a, Bits b) { return (a + b) * a - b; });
    compare<T>("neg", [](Value a, Value) { return -a; }, [](Bits a, Bits) { return 0 - a; });
    compare<T>(
        "bits", [](Value a, Value b) { return (a & b) ^ (~a | 5); },
        [](T a, T b) { return (a & b) ^ (~a | 5); });
    compare<T>(
        "/", [](Value a, Value b) { return a / b; },
        [&](T a, T b) { return divides(a, b) ? std::optional(a / b) : std::nullopt; });
    compare<T>(
        "%", [](Value a, Value b) { return a % b; },
        [&](T a, T b) { return divides(a, b) ? std::optional(a % b) : std::nullopt; });
    compare<T>(
        "<<", [&](Value a, Value b) { return a << count(b); },
        [](T a, Bits b) { return a << b % (sizeof(T) * 8); });
    compare<T>(
        ">>", [&](Value a, Value b) { return a >> count(b); },
        [](T a, Bits b) { return a >> b % (sizeof(T) * 8); });
  });
}

TEST_CASE_TEMPLATE("cpu strips: float arithmetic", T, float, double) {
  on_each_target([] {
    compare_numbers<T>();
    compare<T>(
        "+ * -", [](Value a, Value b) { return (a + b) * a - b; },
        [](T a, T b) { return (a + b) * a - b; });
    compare<T>(
        "fma", [](Value a, Value b) { return fma(a, 0.5, b); },
        [](T a, T b) { return only_if(a / 2 * 2 == a, a / 2 + b); });
    compare<T>("/", [](Value a, Value b) { return a / b; }, [](T a, T b) { return a / b; });
    compare<T>("neg", [](Value a, Value) { return -a; }, [](T a, T) { return -a; });
    compare<T>("abs", [](Value a, Value) { return abs(a); }, [](T a, T) { return std::abs(a); });
    compare<T>(
        "floor", [](Value a, Value) { return floor(a); }, [](T a, T) { return std::floor(a); });
    compare<T>(
        "round", [](Value a, Value) { return round_even(a); },
        [](T a, T) { return std::nearbyint(a); });
    compare<T>("sqrt", [](Value a, Value) { return sqrt(a); }, [](T a, T) { return std::sqrt(a); });
  });
}

TEST_CASE("cpu strips: words") {
  on_each_target([] {
    compare<uint32_t>(
        "mul_high", [](Value a, Value b) { return mul_high(a, b); },
        [](uint64_t a, uint64_t b) { return a * b >> 32; });
    compare<int64_t>(
        "word and join", [](Value a, Value b) { return join(Type::i64, word(a, 1), word(b, 0)); },
        [](uint64_t a, uint64_t b) { return a >> 32 | b << 32; });
  });
}

TEST_CASE("cpu strips: f16 packing at every value and every tie") {
  std::vector<uint32_t> halves(65536);
  std::iota(halves.begin(), halves.end(), 0);
  std::vector<float> exact;
  std::vector<float> between;
  for (const uint32_t half : halves) {
    exact.push_back(f16_to_float(half));
    between.push_back((half & 0x7fff) == 0x7bff ? std::copysign(65520.0F, exact.back())
                                                : (exact.back() + f16_to_float(half + 1)) / 2);
  }
  on_each_target([&] {
    const auto pack = make({Type::f32, Type::f32}, [](Values x) {
      return std::vector{
          lang::emit({lang::Op::pack_halves, Type::u32, -1, {x[0].id, x[1].id, lang::no_id}}, {})};
    });
    const auto unpack = [](uint64_t half) {
      return make({Type::u32, Type::u32}, [half](Values x) {
        return std::vector{lang::emit(
            {lang::Op::unpack_half, Type::f32, -1, {x[0].id, lang::no_id, lang::no_id}, half}, {})};
      });
    };
    const auto packed = apply<uint32_t>(pack, exact, between);
    const auto low = apply<float>(unpack(0), packed, packed);
    const auto high = apply<float>(unpack(1), packed, packed);
    CHECK(std::ranges::equal(low, exact, identical<float>));
    CHECK(std::ranges::equal(high, between, [](float got, float tie) {
      return identical(got, f16_to_float(float_to_f16(tie)));
    }));
  });
}

TEST_CASE("cpu strips: exp2 is within 2 ulp, and right at the edges") {
  std::vector<float> x = samples<float>();
  for (int i = -155'000; i < 130'000; ++i) x.push_back(static_cast<float>(i) * 0.0010001F);
  x.insert(x.end(), {128, std::nextafter(128.0F, 0.0F), -126, -149, -150});
  on_each_target([&] {
    const auto out = apply<float>(
        make({Type::f32, Type::f32}, [](Values v) { return std::vector{exp2(v[0])}; }), x, x);
    double worst_ulps = 0;
    int wrong_edges = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const double expected = std::exp2(double{x[i]});
      const auto rounded = static_cast<float>(expected);
      if (!std::isfinite(rounded) || !std::isfinite(out[i]) || x[i] == std::floor(x[i])) {
        wrong_edges += !identical(out[i], rounded);
      } else {
        const double ulp = std::nextafter(rounded, INFINITY) - rounded;
        worst_ulps = std::max(worst_ulps, std::abs(out[i] - expected) / ulp);
      }
    }
    CHECK(worst_ulps <= 2);
    CHECK(wrong_edges == 0);
  });
}

TEST_CASE("cpu strips: lanes take their own branches and loop their own number of times") {
  const auto traced = [](Value a, Value b) {
    const lang::Variable n(a % 200 + 1);
    const lang::Variable total(lang::constant(Type::i64, 0));
    const Value rounds = b % 3;
    lang::loop_while([&] { return n.get() != 1; },
                     [&] {
                       when(
                           n.get() % 2 == 0, [&] { n.set(n.get() / 2); },
                           [&] {
                             n.set(n.get() * 3 + 1);
                             loop(0, rounds, 1, [&](Value i) {
                               total.set(total.get() + convert(n.get() + i, Type::i64));
                             });
                           });
                     });
    return total.get();
  };
  const auto expected = [](uint32_t a, uint32_t b) {
    int64_t total = 0;
    for (uint32_t n = a % 200 + 1; n != 1;) {
      const bool odd = n % 2 == 1;
      n = odd ? n * 3 + 1 : n / 2;
      for (uint32_t i = 0; odd && i < b % 3; ++i) total += n + i;
    }
    return total;
  };
  on_each_target([&] { compare<uint32_t, int64_t>("Collatz", traced, expected); });
}

TEST_CASE("cpu strips: results may be arguments, constants or repeats, and overwrite arguments") {
  const auto function = make({Type::i32, Type::i32, Type::f32}, [](Values x) {
    const Value sum = x[0] + x[1];
    return std::vector{sum, x[0], x[0] * x[1], sum, lang::constant(Type::i32, 9)};
  });
  constexpr int32_t untouched = -7;
  for (const size_t count : {0, 1, 15, 16, 17, 255, 256}) {
    CAPTURE(count);
    std::vector arrays(5, std::vector(count + lane_multiple, untouched));
    auto expected = arrays;
    for (int32_t i = 0; std::cmp_less(i, count); ++i) {
      arrays[0][i] = i;
      arrays[1][i] = 3 - 2 * i;
      const std::array results{3 - i, i, i * (3 - 2 * i), 3 - i, 9};
      for (size_t r = 0; r < results.size(); ++r) expected[r][i] = results[r];
    }
    std::vector<void*> results(arrays.size());
    std::ranges::transform(arrays, results.begin(), [](auto& array) { return array.data(); });
    function.run(count, std::array<const void*, 3>{results[0], results[1], nullptr}, results);
    CHECK(arrays == expected);
  }
  CHECK_THROWS_AS(function.run(1, {}, {}), ValueError);
}

TEST_CASE("cpu strips: a uniform argument needs only its first lanes") {
  const auto body = [](Values x) { return std::vector{(x[0] * x[0] + 1) * x[1], x[0] + 2, x[0]}; };
  on_each_target([&] {
    const StripFunction function(
        lang::trace_function("test", {}, std::array{Type::i32, Type::i32}, body), {true, false});
    for (const size_t count : {3, 16, 41, 256}) {
      const std::vector<int32_t> uniform(std::min(count, lane_multiple), 3);
      std::vector<int32_t> varying(count);
      std::iota(varying.begin(), varying.end(), 0);
      std::vector results(3, varying);
      function.run(count, std::array<const void*, 2>{uniform.data(), varying.data()},
                   std::array<void*, 3>{results[0].data(), results[1].data(), results[2].data()});
      for (int32_t& value : varying) value *= 10;
      CHECK(results == std::vector{varying, std::vector(count, 5), std::vector(count, 3)});
    }
  });
}

TEST_CASE_TEMPLATE("cpu strips: a NaN wins min and max", T, float, double) {
  on_each_target([] {
    const auto function = make({type_of<T>, type_of<T>}, [](Values x) {
      return std::vector{min(x[0], x[1]), max(x[0], x[1])};
    });
    std::array<T, 2> a{1, std::numeric_limits<T>::quiet_NaN()};
    std::array<T, 2> b{a[1], a[0]};
    function.run(2, std::array<const void*, 2>{a.data(), b.data()},
                 std::array<void*, 2>{a.data(), b.data()});
    for (const T result : {a[0], a[1], b[0], b[1]}) CHECK(std::isnan(result));
  });
}

}  // namespace
}  // namespace weft::backend::cpu
