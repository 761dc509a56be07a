// Matrix products, alone and with the work that is fused around them.

#include "conformance/suite.h"

namespace weft::testing {
namespace {

using namespace nn;

constexpr View by_rows = View::dense;
constexpr View by_columns = View::transposed;

void run_products(const std::vector<Product>& products, Speed needs = Speed::simulated) {
  Table table(Widths::all);
  for (const Product& row : products) table.add(matmul_case(row), needs);
  table.run();
}

TEST_CASE("matmul in every storage order") {
  std::vector<Product> products;
  for (const View a : {by_rows, by_columns}) {
    for (const View b : {by_rows, by_columns}) {
      for (const DType dtype : {f32, f16}) {
        products.push_back({{33, 45}, {45, 37}, dtype, a, b});
        products.push_back({{64, 128}, {128, 96}, dtype, a, b});
      }
      products.push_back({{48, 64}, {64, 80}, i8, a, b, i32});
    }
  }
  run_products(products);
}

TEST_CASE("matmul of every type") {
  std::vector<Product> products;
  for (const DType dtype : all_types) {
    if (dtype == boolean) continue;
    const View view = itemsize(dtype) == 4 ? by_rows : by_columns;
    if (dtype != u32) products.push_back({{35, 70}, {70, 19}, dtype, by_rows, view});
    if (dtype != u32) products.push_back({{1, 192}, {192, 21}, dtype, by_rows, view});
  }
  for (const auto& [dtype, wide] : {std::pair{f16, f32}, {bf16, f32}, {i8, i32}}) {
    products.push_back({{33, 131}, {131, 50}, dtype, by_rows, by_rows, wide});
    products.push_back({{2, 256}, {256, 50}, dtype, by_rows, by_columns, wide});
  }
  run_products(products);
}

TEST_CASE("matmul of few rows") {
  std::vector<Product> products;
  for (const int64_t rows : {1, 2, 3, 8, 9}) {
    products.push_back({{rows, 576}, {576, 70}, f16, by_rows, by_columns});
    products.push_back(
        {{rows, 131}, {131, 67}, f32, by_rows, rows % 2 == 0 ? by_columns : by_rows});
  }
  for (const int64_t k : {1, 7, 64, 1000, 2048, 4099}) {
    products.push_back({{1, k}, {k, 33}, f32, by_rows, by_columns});
    products.push_back({{1, k}, {k, 40}, f16});
  }
  products.push_back({{1, 768}, {768, 256}});
  products.push_back({{1, 64}, {64, 5003}, bf16, by_rows, by_columns});
  products.push_back({{130, 64}, {64, 1}});
  products.push_back({{1, 3}, {3, 4}, i8, View::flipped, View::flipped});
  products.push_back({{130, 77}, {77, 3}, f16, by_columns});
  run_products(products);
}

TEST_CASE("matmul of odd shapes") {
  run_products({
      // The edges of tiles.
      {{127, 17}, {17, 129}},
      {{128, 64}, {64, 128}},
      {{130, 72}, {72, 136}, f16, by_rows, by_columns},
      {{129, 33}, {33, 127}, f16},
      {{256, 64}, {64, 128}, bf16, by_rows, by_columns},
      {{33, 1}, {1, 35}},
      {{17, 1088}, {1088, 24}, f16, by_rows, by_columns},
      // Long sums with few outputs.
      {{2, 20011}, {20011, 3}},
      {{12, 8192}, {8192, 10}, f16, by_rows, by_columns, f32},
      // Vectors.
      {{301}, {301}},
      {{45}, {45, 7}},
      {{9, 45}, {45}},
      {{45}, {3, 45, 7}},
      {{2, 3, 9, 45}, {45}},
      // Batches.
      {{3, 17, 20}, {3, 20, 19}},
      {{2, 1, 17, 32}, {3, 32, 24}, f16, by_rows, by_columns},
      {{3, 11, 64}, {64, 40}, f16},
      {{11, 20}, {4, 20, 9}},
      {{5, 1, 64}, {5, 64, 33}, f32, by_rows, by_columns},
      {{70, 2, 3}, {70, 3, 2}},
      // Views.
      {{33, 64}, {64, 40}, f16, View::offset, View::offset},
      {{33, 21}, {21, 18}, f32, View::stepped, View::flipped},
      {{3, 18, 21}, {3, 21, 18}, f32, View::flipped, View::broadcast},
      {{1, 128}, {128, 40}, f16, View::offset, View::stepped},
      {{20, 32}, {32, 20}, f32, View::broadcast, View::broadcast},
  });
}

TEST_CASE("large matmuls") {
  run_products({{{300, 515}, {515, 260}}}, Speed::software);
  const std::vector<Product> largest{
      {{1000, 1001}, {1001, 1003}},
      {{1024, 512}, {512, 1280}, f16, by_rows, by_columns},
      {{1100, 256}, {256, 1160}, bf16, by_rows, by_rows, f32},
      {{640, 512}, {512, 768}, i8, by_rows, by_columns, i32},
      {{1, 4096}, {4096, 4096}, f16, by_rows, by_columns},
      {{1, 3072}, {3072, 768}},
  };
  run_products(largest, Speed::native);
}

TEST_CASE("matmul with fused work") {
  Table table(Widths::all);
  for (const DType dtype : {f32, f16}) {
    for (const int64_t rows : {1, 3, 40}) {
      const int64_t k = rows == 3 ? 75 : 128;
      table.add(weft::format("linear, bias, gelu and residual {} on {} rows", dtype, rows),
                [=](Trial& t) {
                  const Input x = t.input({rows, k}, dtype);
                  const Input weight = t.input({56, k}, dtype);
                  const Input bias = t.input({56}, dtype);
                  const Input residual = t.input({rows, 56}, dtype);
                  t.expect_same([](const auto& y, const auto& w, const auto& b,
                                   const auto& r) { return gelu(linear(y, w, b), "tanh") + r; },
                                x, weight, bias, residual);
                });
    }
  }
  for (const int64_t rows : {1, 24}) {
    table.add(weft::format("matmul of dequantised weights on {} rows", rows), [=](Trial& t) {
      const Input x = t.input({rows, 64}, f16);
      const Input weight = t.input({30, 64}, i8);
      const Input scales = t.input({30, 1}, f16, {0.005, 0.01});
      t.expect_same(
          [](const auto& y, const auto& w, const auto& s) { return linear(y, astype(w, f16) * s); },
          x, weight, scales);
    });
    table.add(
        weft::format("matmul read through views and reduced, on {} rows", rows), [=](Trial& t) {
          const Input a = t.input({rows, 24});
          const Input b = t.input({24, 24});
          t.expect_same(
              [](const auto& x, const auto& y) { return matrix_transpose(matmul(x, y)) + y; }, a,
              b);
          t.expect_same(
              [](const auto& x, const auto& y) { return sum(relu(matmul(matmul(-x, y), y)), 1); },
              a, b);
        });
  }
  table.add("matmul u32 wraps", [](Trial& t) {
    const Input a = t.input({19, 23}, u32, {0, 1e6});
    t.expect_same([](const auto& x) { return matmul(x, matrix_transpose(x)); }, a);
  });
  table.add("matmul keeps NaN and infinity to their own rows", [](Trial& t) {
    Tensor a = t.draw({20, 19}, f16);
    a.elements[19].value = nan;
    a.elements[3 * 19 - 1].value = inf;
    const Input b = t.input({19, 21}, f16, {0.5, 1});
    t.expect(matmul(t.upload(a).array, b.array), matmul(a, b.host));
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
