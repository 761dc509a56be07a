// Elementwise functions of integers and bool, exactly, to the limits of each type.

#include <algorithm>
#include <string_view>

#include "conformance/suite.h"

namespace weft::testing {
namespace {

using Integers = std::vector<int64_t>;

int64_t wrap(uint64_t bits, DType dtype) {
  switch (dtype) {
    case boolean: return bits != 0 ? 1 : 0;
    case u8: return static_cast<uint8_t>(bits);
    case i8: return static_cast<int8_t>(bits);
    case u32: return static_cast<uint32_t>(bits);
    case i32: return static_cast<int32_t>(bits);
    default: return static_cast<int64_t>(bits);
  }
}

/// The arguments of a reference: as numbers, as bits that may overflow, and their type's width.
struct Arguments {
  int64_t a;
  int64_t b;
  uint64_t a_bits;
  uint64_t b_bits;
  int width;

  bool shifts_out() const { return b < 0 || b >= width; }
};

uint64_t floored_quotient(Arguments x) {
  if (x.b == 0 || x.b == -1) return x.b == 0 ? 0 : 0 - x.a_bits;
  return x.a / x.b - (x.a % x.b != 0 && (x.a < 0) != (x.b < 0) ? 1 : 0);
}

uint64_t floored_remainder(Arguments x) {
  return x.b == 0 ? 0 : x.a_bits - floored_quotient(x) * x.b_bits;
}

uint64_t power(Arguments x) {
  if (x.b < 0) return x.a == 1 || x.a == -1 ? (x.b % 2 == 0 ? 1 : x.a) : 0;
  uint64_t result = 1;
  for (int bit = 63; bit >= 0; --bit) result *= result * ((x.b >> bit & 1) != 0 ? x.a_bits : 1);
  return result;
}

enum class IntegerResult : uint8_t {
  same_type,
  i8_for_bool,
  error_for_bool,
  truth,
};

struct Function {
  std::string_view name;
  Array (*function)(const Operand&, const Operand&);
  uint64_t (*truth)(Arguments);
  IntegerResult gives = IntegerResult::same_type;
};

template <Array (*function)(const Array&)>
Array of_first(const Operand& a, const Operand& /*b*/) {
  return function(*a.array());
}

template <class Operation>
uint64_t on_bits(Arguments x) {
  return Operation()(x.a_bits, x.b_bits);
}

template <class Relation>
uint64_t on_numbers(Arguments x) {
  return Relation()(x.a, x.b);
}

uint64_t unchanged(Arguments x) { return x.a_bits; }

const std::vector<Function> functions{
    {"abs", of_first<abs>, [](Arguments x) { return x.a < 0 ? 0 - x.a_bits : x.a_bits; }},
    {"negative", of_first<negative>, [](Arguments x) { return 0 - x.a_bits; },
     IntegerResult::error_for_bool},
    {"sign", of_first<sign>, [](Arguments x) -> uint64_t { return (x.a > 0) - (x.a < 0); },
     IntegerResult::error_for_bool},
    {"square", of_first<square>, [](Arguments x) { return x.a_bits * x.a_bits; },
     IntegerResult::i8_for_bool},
    {"floor", of_first<floor>, unchanged},
    {"ceil", of_first<ceil>, unchanged},
    {"trunc", of_first<trunc>, unchanged},
    {"round", of_first<round>, unchanged},
    {"bitwise_invert", of_first<bitwise_invert>,
     [](Arguments x) { return x.width == 1 ? x.a_bits ^ 1 : ~x.a_bits; }},
    {"add", add, on_bits<std::plus<>>},
    {"subtract", subtract, on_bits<std::minus<>>, IntegerResult::error_for_bool},
    {"multiply", multiply, on_bits<std::multiplies<>>},
    {"floor_divide", floor_divide, floored_quotient, IntegerResult::i8_for_bool},
    {"remainder", remainder, floored_remainder, IntegerResult::i8_for_bool},
    {"pow", pow, power, IntegerResult::i8_for_bool},
    {"maximum", maximum, [](Arguments x) -> uint64_t { return std::max(x.a, x.b); }},
    {"minimum", minimum, [](Arguments x) -> uint64_t { return std::min(x.a, x.b); }},
    {"bitwise_and", bitwise_and, on_bits<std::bit_and<>>},
    {"bitwise_or", bitwise_or, on_bits<std::bit_or<>>},
    {"bitwise_xor", bitwise_xor, on_bits<std::bit_xor<>>},
    {"bitwise_left_shift", bitwise_left_shift,
     [](Arguments x) { return x.shifts_out() ? 0 : x.a_bits << x.b; }, IntegerResult::i8_for_bool},
    {"bitwise_right_shift", bitwise_right_shift,
     [](Arguments x) -> uint64_t { return x.a >> (x.shifts_out() ? 63 : x.b); },
     IntegerResult::i8_for_bool},
    {"equal", equal, on_numbers<std::equal_to<>>, IntegerResult::truth},
    {"not_equal", not_equal, on_numbers<std::not_equal_to<>>, IntegerResult::truth},
    {"less", less, on_numbers<std::less<>>, IntegerResult::truth},
    {"less_equal", less_equal, on_numbers<std::less_equal<>>, IntegerResult::truth},
    {"greater", greater, on_numbers<std::greater<>>, IntegerResult::truth},
    {"greater_equal", greater_equal, on_numbers<std::greater_equal<>>, IntegerResult::truth},
    {"logical_and", logical_and, on_numbers<std::logical_and<>>, IntegerResult::truth},
    {"logical_or", logical_or, on_numbers<std::logical_or<>>, IntegerResult::truth},
    {"logical_xor", logical_xor, [](Arguments x) -> uint64_t { return (x.a != 0) != (x.b != 0); },
     IntegerResult::truth},
};

/// The type's limits, small numbers, shift counts around its width, and random bits.
Integers samples(Trial& t, DType dtype) {
  const uint64_t width = 8ULL * itemsize(dtype);
  const uint64_t top = 1ULL << (width - 1);
  std::vector<uint64_t> bits{0, 1, 2, 3, 7, width - 1, width, top - 1, top, top + 1, 1ULL << 32};
  for (const int64_t negative : {-1, -2, -3, -7}) bits.push_back(negative);
  while (bits.size() < 27) bits.push_back(t.pick(1LL << 62) * 5ULL >> t.pick(40));
  Integers values;
  for (const uint64_t pattern : bits) values.push_back(wrap(pattern, dtype));
  return values;
}

template <class T>
Array upload_as(const Integers& values, const Device& device) {
  return asarray(std::vector<T>(values.begin(), values.end()), device);
}

Array upload(const Integers& values, DType dtype, const Device& device) {
  switch (dtype) {
    case boolean: return upload_as<bool>(values, device);
    case u8: return upload_as<uint8_t>(values, device);
    case i8: return upload_as<int8_t>(values, device);
    case u32: return upload_as<uint32_t>(values, device);
    case i32: return upload_as<int32_t>(values, device);
    default: return upload_as<int64_t>(values, device);
  }
}

void check_every_pair(Trial& t, const Function& row, DType dtype) {
  const Integers values = samples(t, dtype);
  const Array columns = upload(values, dtype, t.device());
  const int64_t count = columns.size();
  const Array rows = broadcast_to(expand_dims(columns, 1), {count, count});
  if (dtype == boolean && row.gives == IntegerResult::error_for_bool) {
    t.expect_error<TypeError>("bool", [&] { row.function(rows, columns); },
                              {std::string(row.name)});
    return;
  }
  const DType computed = dtype == boolean && row.gives == IntegerResult::i8_for_bool ? i8 : dtype;
  const int width = computed == boolean ? 1 : 8 * itemsize(computed);
  Integers want;
  for (const int64_t a : values) {
    t.note(weft::format("{}", a));
    for (const int64_t b : values) {
      const Arguments arguments{a, b, static_cast<uint64_t>(a), static_cast<uint64_t>(b), width};
      want.push_back(wrap(row.truth(arguments), computed));
    }
  }
  const Array got = row.function(rows, columns);
  t.expect_true(got.dtype() == (row.gives == IntegerResult::truth ? boolean : computed),
                "the result's type");
  t.expect_integers(got, want, "every pair");
}

TEST_CASE("functions of integers") {
  Table table;
  for (const Function& row : functions) {
    for (const DType dtype : all_types) {
      if (is_floating(dtype)) continue;
      table.add(weft::format("{} {}", row.name, dtype),
                [=](Trial& t) { check_every_pair(t, row, dtype); });
    }
  }
  table.run();
}

TEST_CASE("operators") {
  Table table;
  table.add("operators call their functions", [](Trial& t) {
    const Array a = upload({-13, 2, 6}, i32, t.device());
    const Array b = upload({3, 2, 5}, i32, t.device());
    t.expect_integers(stack({a % b, a & b, a | b, a ^ b, a << b, a >> b, ~a}),
                      {2, 0, 1, 3, 2, 4, -13, 2, 7, -16, 0, 3, -104, 8, 192, -2, 0, 0, 12, -3, -7},
                      "arithmetic");
    t.expect_integers(stack({(a == b), (a != b), (a < b), (a <= b), (a > b), (a >= b)}),
                      {0, 1, 0, 1, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 1, 0, 1, 1}, "comparisons");
  });
  table.run();
}

TEST_CASE("casts between integers") {
  Table table;
  for (const DType from : integer_types) {
    table.add(weft::format("astype {} to integers", from), [=](Trial& t) {
      const Integers values = samples(t, from);
      const Array x = upload(values, from, t.device());
      for (const DType to : all_types) {
        if (is_floating(to)) continue;
        Integers want;
        for (const int64_t value : values) want.push_back(wrap(value, to));
        t.expect_integers(astype(x, to), want, to_string(to));
      }
    });
  }
  table.run();
}

TEST_CASE("64-bit integers keep every bit") {
  constexpr int64_t large = (1LL << 32) + 5;
  constexpr int64_t huge = (1LL << 62) + 1;
  Table table;
  table.add("i64 past 2^32, added and compared", [](Trial& t) {
    const Array x = upload({large, 5, -large}, i64, t.device());
    t.expect_integers(x, {large, 5, -large}, "read back");
    t.expect_integers(x + large, {2 * large, large + 5, 0}, "added");
    t.expect_integers(x == 5, {0, 1, 0}, "compared with 5");
    t.expect_integers(x == large, {1, 0, 0}, "compared with itself");
    t.expect_integers(full({1}, huge, i64, t.device()), {huge}, "full");
    t.expect_integers(arange(huge, huge + 5, 2, i64, t.device()), {huge, huge + 2, huge + 4},
                      "arange");
  });
  table.add("i64 past 2^53, reduced and sorted", [](Trial& t) {
    const Array x = upload({huge, -huge, huge + 1, 3, -huge - 1}, i64, t.device());
    t.expect_integers(sum(x), {3}, "sum");
    t.expect_integers(max(x), {huge + 1}, "max");
    t.expect_integers(argmin(x), {4}, "argmin");
    t.expect_integers(sort(x), {-huge - 1, -huge, 3, huge, huge + 1}, "sort");
    t.expect_integers(cumulative_sum(x), {huge, 0, huge + 1, huge + 4, 3}, "cumulative_sum");
    t.expect_integers(matmul(x, upload({1, 0, 0, large, 0}, i64, t.device())), {huge + 3 * large},
                      "matmul");
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
