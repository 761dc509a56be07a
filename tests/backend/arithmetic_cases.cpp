// Every scalar instruction, on all pairs of a type's awkward values.

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <limits>

#include "backend/harness.h"

namespace weft::backend::testing {
namespace {

using namespace lang;

template <class T>
struct Row {
  const char* name;
  Value (*traced)(Value, Value);
  /// Nothing where the IR allows any value.
  std::optional<T> (*expected)(T, T);
  double tolerance = 0;  ///< Relative.
};

template <class T>
bool agrees(T actual, T expected, double tolerance) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(expected)) return std::isnan(actual);
    if (actual == expected) return std::signbit(actual) == std::signbit(expected);
    return std::isfinite(expected) && std::abs(actual - expected) < tolerance * std::abs(expected);
  }
  return actual == expected;
}

template <class T>
void check_rows(const Target& target, const std::vector<T>& values,
                const std::vector<Row<T>>& rows) {
  const auto count = static_cast<uint32_t>(values.size());
  const auto results = target.zeros<T>(rows.size() * count * count);
  target.run(count, {count, 1, 1}, {target.upload(values), results}, [&] {
    const Span in = Span::buffer(0, dtype_of<T>());
    const Value a = in.load(group_index());
    const Value b = in.load(local_index());
    for (uint32_t r = 0; r < rows.size(); ++r) {
      Span::buffer(1, dtype_of<T>())
          .store((r * count + group_index()) * count + local_index(),
                 convert(rows[r].traced(a, b), a.type));
    }
  });

  const std::vector<T> actual = target.download<T>(results);
  for (size_t i = 0; i < actual.size(); ++i) {
    const Row<T>& row = rows[i / count / count];
    const T a = values[i / count % count];
    const T b = values[i % count];
    const std::optional<T> expected = row.expected(a, b);
    if (!expected || agrees(actual[i], *expected, row.tolerance)) continue;
    FAIL_CHECK(std::string(row.name), "(", a, ", ", b, ") is ", actual[i], ", not ", *expected);
    i += count * count - 1 - i % (count * count);  // One report a row is enough.
  }
}

template <class T>
std::vector<Row<T>> comparison_rows() {
  using Result = std::optional<T>;
  return {
      {"eq", [](Value a, Value b) { return a == b; }, [](T a, T b) -> Result { return a == b; }},
      {"ne", [](Value a, Value b) { return a != b; }, [](T a, T b) -> Result { return a != b; }},
      {"lt", [](Value a, Value b) { return a < b; }, [](T a, T b) -> Result { return a < b; }},
      {"le", [](Value a, Value b) { return a <= b; }, [](T a, T b) -> Result { return a <= b; }},
      {"select", [](Value a, Value b) { return select(b < 2, a, b); },
       [](T a, T b) -> Result { return b < 2 ? a : b; }},
      {"logic", [](Value a, Value b) { return ((a < 2) & (b < 3)) | !((a < 9) ^ (b < 1)); },
       [](T a, T b) -> Result { return (a < 2 && b < 3) || (a < 9) == (b < 1); }},
  };
}

/// Around the boundary of the two words, and on and beside the ties of a conversion to f32.
std::vector<int64_t> wide_integers() {
  std::vector<int64_t> values{32, 33, 63};
  for (const int bit : {31, 32, 40, 55, 62}) {
    const int64_t power = int64_t{1} << bit;
    const int64_t tie = power + (power >> 24);
    for (const int64_t value : {power - 1, power, tie - 1, tie, tie + 1, tie + (power >> 23)}) {
      values.insert(values.end(), {value, -value});
    }
  }
  return values;
}

template <class T>
void check_integers(const Target& target) {
  using Result = std::optional<T>;
  using Bits = std::make_unsigned_t<T>;
  using Limits = std::numeric_limits<T>;
  static constexpr uint32_t shift_mask = 8 * sizeof(T) - 1;
  static constexpr auto divisible = [](T a, T b) {
    return b != 0 && !(Limits::is_signed && a == Limits::min() && b == T(-1));
  };
  std::vector<T> values{0,
                        1,
                        2,
                        7,
                        31,
                        T(-1),
                        T(-7),
                        T(-1000),
                        1000003,
                        0x12345678,
                        Limits::min(),
                        Limits::max(),
                        Limits::max() / 3};
  if constexpr (sizeof(T) == 8) std::ranges::copy(wide_integers(), std::back_inserter(values));
  check_rows(target, values, comparison_rows<T>());
  check_rows<T>(
      target, values,
      {{"add", [](Value a, Value b) { return a + b; },
        [](T a, T b) -> Result { return Bits(a) + Bits(b); }},
       {"sub", [](Value a, Value b) { return a - b; },
        [](T a, T b) -> Result { return Bits(a) - Bits(b); }},
       {"mul", [](Value a, Value b) { return a * b; },
        [](T a, T b) -> Result { return Bits(a) * Bits(b); }},
       {"div", [](Value a, Value b) { return a / b; },
        [](T a, T b) { return divisible(a, b) ? Result(a / b) : Result(); }},
       {"rem", [](Value a, Value b) { return a % b; },
        [](T a, T b) { return divisible(a, b) ? Result(a % b) : Result(); }},
       {"neg", [](Value a, Value) { return -a; }, [](T a, T) -> Result { return 0 - Bits(a); }},
       {"min", [](Value a, Value b) { return min(a, b); },
        [](T a, T b) -> Result { return std::min(a, b); }},
       {"max", [](Value a, Value b) { return max(a, b); },
        [](T a, T b) -> Result { return std::max(a, b); }},
       {"and", [](Value a, Value b) { return a & b; }, [](T a, T b) -> Result { return a & b; }},
       {"or", [](Value a, Value b) { return a | b; }, [](T a, T b) -> Result { return a | b; }},
       {"xor", [](Value a, Value b) { return a ^ b; }, [](T a, T b) -> Result { return a ^ b; }},
       {"not", [](Value a, Value) { return ~a; }, [](T a, T) -> Result { return ~a; }},
       {"shl", [](Value a, Value b) { return a << (convert(b, Type::u32) & shift_mask); },
        [](T a, T b) -> Result { return Bits(a) << (b & shift_mask); }},
       {"shr", [](Value a, Value b) { return a >> (convert(b, Type::u32) & shift_mask); },
        [](T a, T b) -> Result { return a >> (b & shift_mask); }},
       {"mul_high",
        [](Value a, Value b) { return mul_high(convert(a, Type::u32), convert(b, Type::u32)); },
        [](T a, T b) -> Result { return (uint64_t{uint32_t(a)} * uint32_t(b)) >> 32; }},
       {"via i32", [](Value a, Value) { return convert(a, Type::i32); },
        [](T a, T) -> Result { return int32_t(a); }},
       {"via f32", [](Value a, Value) { return convert(a, Type::f32) * 0.25; },
        [](T a, T) -> Result { return T(float(a) * 0.25F); }},
       {"known overflow", [](Value a, Value) { return constant(a.type, Limits::max()) * 3 + 9; },
        [](T, T) -> Result { return Bits(Limits::max()) * 3 + 9; }},
       {"by a known 0", [](Value a, Value b) { return select(b == b, a, a / 0 + a % 0); },
        [](T a, T) -> Result { return a; }}});
}

template <class T>
void check_reals(const Target& target) {
  using Result = std::optional<T>;
  using Limits = std::numeric_limits<T>;
  // Vulkan allows a few units in f32's last place for these, in f64 too.
  constexpr double loose = 4e-7;
  static constexpr auto ordered = [](T a, T b) { return a < b || b < a; };
  const std::vector<T> values{0,
                              T(-0.0),
                              1,
                              -1,
                              1.5,
                              2.5,
                              3.5,
                              std::nextafter(T(0.5), T(0)),
                              T(0.5) - 1 / Limits::epsilon(),
                              -0.5,
                              T(1) / 3,
                              T(-1234.567),
                              T(3e9),
                              Limits::infinity(),
                              -Limits::infinity(),
                              Limits::quiet_NaN()};
  check_rows(target, values, comparison_rows<T>());
  check_rows<T>(
      target, values,
      {{"add", [](Value a, Value b) { return a + b; }, [](T a, T b) -> Result { return a + b; }},
       {"sub", [](Value a, Value b) { return a - b; }, [](T a, T b) -> Result { return a - b; }},
       {"mul", [](Value a, Value b) { return a * b; }, [](T a, T b) -> Result { return a * b; }},
       {"div", [](Value a, Value b) { return a / b; }, [](T a, T b) -> Result { return a / b; },
        loose},
       {"neg", [](Value a, Value) { return -a; }, [](T a, T) -> Result { return -a; }},
       {"not contracted", [](Value a, Value b) { return a * b - 1; },
        [](T a, T b) -> Result { return a * b - 1; }},
       {"not reassociated", [](Value a, Value b) { return (a + b) - b; },
        [](T a, T b) -> Result { return (a + b) - b; }},
       {"known overflow", [](Value a, Value) { return constant(a.type, Limits::max()) * 2 + a; },
        [](T a, T) -> Result { return Limits::infinity() + a; }},
       {"known NaN", [](Value a, Value) { return sqrt(constant(a.type, -1)) + a / 0; },
        [](T, T) -> Result { return Limits::quiet_NaN(); }},
       {"times 0", [](Value a, Value) { return a * 0; }, [](T a, T) -> Result { return a * 0; }},
       {"fma", [](Value a, Value b) { return fma(a, b, 100); },
        [](T a, T b) -> Result { return std::fma(a, b, T(100)); }, loose},
       {"min", [](Value a, Value b) { return min(a, b); },
        [](T a, T b) { return ordered(a, b) ? Result(std::min(a, b)) : Result(); }},
       {"max", [](Value a, Value b) { return max(a, b); },
        [](T a, T b) { return ordered(a, b) ? Result(std::max(a, b)) : Result(); }},
       {"abs", [](Value a, Value) { return abs(a); }, [](T a, T) -> Result { return std::abs(a); }},
       {"floor", [](Value a, Value) { return floor(a); },
        [](T a, T) -> Result { return std::floor(a); }},
       {"round_even", [](Value a, Value) { return round_even(a); },
        [](T a, T) -> Result { return std::nearbyint(a); }},
       {"sqrt", [](Value a, Value) { return sqrt(a); },
        [](T a, T) -> Result { return std::sqrt(a); }, loose},
       {"exp2", [](Value a, Value) { return exp2(convert(a, Type::f32)); },
        [](T a, T) -> Result { return std::exp2(float(a)); }, 3 * loose},
       {"via f32", [](Value a, Value) { return convert(a, Type::f32); },
        [](T a, T) -> Result { return float(a); }},
       {"via i32", [](Value a, Value) { return convert(a, Type::i32); },
        [](T a, T) { return std::abs(a) < 2e9 ? Result(int32_t(a)) : Result(); }},
       {"via u32", [](Value a, Value) { return convert(a, Type::u32); },
        [](T a, T) { return a >= 0 && a < 4e9 ? Result(uint32_t(a)) : Result(); }}});
}

void check_64_bits(const Target& target) {
  check_integers<int64_t>(target);
  if (!target.features().float64) return;
  check_reals<double>(target);
  using Result = std::optional<int64_t>;
  check_rows<int64_t>(
      target, {5, -3, (int64_t{1} << 53) + 1, -(int64_t{1} << 40)},
      {{"via f64", [](Value a, Value) { return convert(a, Type::f64); },
        [](int64_t a, int64_t) -> Result { return int64_t(double(a)); }},
       {"bitcast", [](Value a, Value) { return bitcast(convert(a, Type::f64), Type::i64); },
        [](int64_t a, int64_t) -> Result { return std::bit_cast<int64_t>(double(a)); }},
       {"constant", [](Value a, Value) { return a + 0x123456789a; },
        [](int64_t a, int64_t) -> Result { return a + 0x123456789a; }}});
}

float value_of_half(uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 10) & 31;
  const auto digits = static_cast<float>((bits & 1023) + (exponent == 0 ? 0 : 1024));
  return std::ldexp((bits & 0x8000) != 0 ? -digits : digits, std::max(exponent, 1) - 25);
}

// Every finite half, and the floats on and to either side of the midpoint to the next.
void check_halves(const Target& target) {
  std::vector<uint16_t> halves;
  std::vector<float> widened;
  std::vector<float> floats;
  std::vector<uint16_t> rounded;
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    if ((bits & 0x7fff) >= 0x7c00) continue;
    const float value = value_of_half(bits);
    const float middle = (value + value_of_half(bits + 1)) / 2;
    halves.push_back(bits);
    widened.push_back(value);
    floats.insert(floats.end(), {value, std::nextafter(middle, 0.0F), middle,
                                 std::nextafter(middle, 2 * middle)});
    for (const uint32_t half : {bits, bits, bits + bits % 2, bits + 1}) rounded.push_back(half);
  }

  const auto as_floats = target.zeros<float>(widened.size());
  const auto as_halves = target.zeros<uint16_t>(rounded.size());
  const auto groups = static_cast<uint32_t>(halves.size() / 128);
  target.run(128, {groups, 1, 1},
             {target.upload(halves), as_floats, target.upload(floats), as_halves}, [] {
               const Value i = group_index() * 128 + local_index();
               Span::buffer(1, f32).store(i, Span::buffer(0, f16).load(i));
               Span::buffer(3, f16).store(i * 4, Span::buffer(2, f32).load(i * 4, 4));
             });
  CHECK(target.download<float>(as_floats) == widened);
  CHECK(target.download<uint16_t>(as_halves) == rounded);
}

}  // namespace

std::vector<KernelCase> arithmetic_cases() {
  return {{"u32", check_integers<uint32_t>},
          {"i32", check_integers<int32_t>},
          {"f32", check_reals<float>},
          {"64 bits", check_64_bits},
          {"halves", check_halves}};
}

}  // namespace weft::backend::testing
