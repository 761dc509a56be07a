// Creation, casts and promotion.

#include <algorithm>
#include <cmath>

#include "conformance/suite.h"

namespace weft::testing {
namespace {

// The table of docs/numbers.md, in the order of `all_types`.
constexpr std::array<std::array<DType, 10>, 10> promotion{{
    {boolean, u8, i8, u32, i32, i64, f16, bf16, f32, f64},
    {u8, u8, i32, u32, i32, i64, f16, bf16, f32, f64},
    {i8, i32, i8, i64, i32, i64, f16, bf16, f32, f64},
    {u32, u32, i64, u32, i64, i64, f16, bf16, f32, f64},
    {i32, i32, i32, i64, i32, i64, f16, bf16, f32, f64},
    {i64, i64, i64, i64, i64, i64, f16, bf16, f32, f64},
    {f16, f16, f16, f16, f16, f16, f16, f32, f32, f64},
    {bf16, bf16, bf16, bf16, bf16, bf16, f32, bf16, f32, f64},
    {f32, f32, f32, f32, f32, f32, f32, f32, f32, f64},
    {f64, f64, f64, f64, f64, f64, f64, f64, f64, f64},
}};

double saturate(double value, DType dtype) {
  if (std::isnan(value)) return 0;
  const bool is_unsigned = dtype == u8 || dtype == u32;
  const double limit = std::ldexp(1, 8 * itemsize(dtype) - (is_unsigned ? 0 : 1));
  return std::clamp(value, is_unsigned ? 0 : -limit, limit - 1);
}

Tensor cast(const Tensor& x, DType dtype) {
  if (!is_floating(x.dtype) || !is_integer(dtype)) return astype(x, dtype);
  return tabulate(x.shape, dtype, [&](int64_t i) { return saturate(x.elements[i].value, dtype); });
}

/// Ties of each float type, values that a second rounding would get wrong, and integers' limits.
Tensor cast_samples(Trial& t, DType dtype) {
  std::vector<double> values{0,
                             1,
                             127,
                             128,
                             255,
                             256,
                             257,
                             2049,
                             2051,
                             65519,
                             65520,
                             0x1p24 + 1,
                             0x1p24 + 3,
                             0x1p31,
                             0x1p32,
                             0x1p31 - 1,
                             0x1p32 - 1,
                             0x1p40,
                             0x1p30 + 0x1p22 + 1};
  if (is_floating(dtype)) {
    values.insert(values.end(), {nan, inf, 0.5, 0.99, 1.5, 1e19, 1e30, 0x1p-24, 0x1p-25, 0x1.8p-24,
                                 1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-24});
  }
  if (dtype == f64) {
    values.insert(values.end(), {1e-50, 1e-300, 1e50});
  }
  const size_t count = values.size();
  for (size_t i = 0; i < count; ++i) values.push_back(-values[i]);
  return reference::concat({vector_of(dtype, values), t.draw({41}, dtype)}, 0);
}

TEST_CASE("casts") {
  Table table;
  for (const DType from : all_types) {
    for (const DType to : all_types) {
      if (!is_floating(from) && !is_floating(to)) continue;
      table.add(weft::format("astype {} to {}", from, to), [=](Trial& t) {
        t.require(to);
        const Input x = t.upload(cast_samples(t, from));
        t.expect(astype(x.array, to), cast(x.host, to));
      });
    }
  }
  for (const DType dtype : {f16, bf16}) {
    table.add(weft::format("astype to {} rounds inside a fused kernel", dtype), [=](Trial& t) {
      t.expect_same([=](const auto& x) { return astype(astype(x, dtype), f32) - x; },
                    t.input({257}));
    });
  }
  table.run();
}

TEST_CASE("promotion") {
  Table table;
  for (size_t row = 0; row < all_types.size(); ++row) {
    table.add(weft::format("promotion of {}", all_types[row]), [=](Trial& t) {
      const Input a = t.input({33}, all_types[row]);
      for (size_t column = 0; column < all_types.size(); ++column) {
        const DType other = all_types[column];
        const DType want = promotion[row][column];
        t.expect_true(result_type(all_types[row], other) == want, weft::format("with {}", other));
        // A kernel for every pair would show no more than these do.
        if ((row + 2 * column) % 5 != 1 || !t.device().supports(other)) continue;
        const Input b = t.input({33}, other);
        t.expect(a.array + b.array, astype(a.host, want) + astype(b.host, want));
      }
    });
  }
  table.add("host numbers take the array's type", [](Trial& t) {
    const Input bytes = t.input({35}, u8);
    const Input flags = t.input({35}, boolean);
    const Input halves = t.input({35}, f16);
    t.expect(bytes.array + 200, bytes.host + 200);
    t.expect(0.5 * bytes.array, widen(bytes.host) * 0.5);
    t.expect(flags.array + 2, astype(flags.host, i64) + 2);
    t.expect(1 - halves.array, -halves.host + 1);
    t.expect(halves.array * 1e-6 * 1e5, narrow(widen(halves.host) * 1e-6, f16) * 1e5);
    t.expect(bytes.array < 1000, tabulate({35}, boolean, [](int64_t) { return 1; }));
    t.expect(t.upload(vector_of(f16, {0.1, 0.2})).array == 0.1, vector_of(boolean, {1, 0}));
  });
  table.run();
}

TEST_CASE("creation") {
  Table table;
  for (const DType dtype : all_types) {
    table.add(weft::format("full, zeros, ones and arange {}", dtype), [=](Trial& t) {
      t.require(dtype);
      const auto filled = [&](const Shape& shape, double value) {
        return tabulate(shape, dtype, [=](int64_t) { return value; });
      };
      t.expect(zeros({3, 7}, dtype, t.device()), filled({3, 7}, 0));
      t.expect(ones({3, 7}, dtype, t.device()), filled({3, 7}, 1));
      if (dtype == boolean) return;
      t.expect(full({}, 77, dtype, t.device()), filled({}, 77));
      t.expect(arange(101, dtype, t.device()), tabulate({101}, dtype, [](int64_t i) { return i; }));
      t.expect(arange(100, 2, -3, dtype, t.device()),
               tabulate({33}, dtype, [](int64_t i) { return 100 - 3 * i; }));
    });
  }
  table.add("arange with fractions", [](Trial& t) {
    t.expect(arange(-1, 1.1, 0.25, f32, t.device()),
             vector_of(f32, {-1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1}));
    t.expect(arange(5, 2, 1, i32, t.device()), vector_of(i32, {}));
  });
  table.run();
}

TEST_CASE("where and clip") {
  Table table;
  for (const DType dtype : all_types) {
    table.add(weft::format("where {}", dtype), [=](Trial& t) {
      const Input condition = t.input({7, 1, 9}, boolean, View::stepped);
      const Input a = t.input({5, 9}, dtype, View::transposed);
      const Input b = t.input({7, 5, 1}, dtype);
      t.expect_same([](const auto& c, const auto& x, const auto& y) { return where(c, x, y); },
                    condition, a, b);
    });
    if (dtype == boolean) continue;
    table.add(weft::format("clip {}", dtype), [=](Trial& t) {
      Tensor values = t.draw({6, 11}, dtype, {0, 90});
      if (is_floating(dtype)) values.elements[7].value = nan;
      const Input high = t.input({11}, dtype, {40, 70});
      t.expect(clip(t.upload(values).array, 20, high.array),
               minimum(maximum(values, tensor({}, dtype, {20})), high.host));
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
