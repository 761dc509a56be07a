#include "diagnostics/cases/quick.h"

#include <cmath>

#include "core/format.h"
#include "diagnostics/cases/cases.h"
#include "kernels/threefry.h"
#include "weft/nn/functional.h"
#include "weft/random.h"

namespace weft::testing {
namespace {

using namespace nn;
using Cases = std::vector<Case>;

Case typed(std::string_view name, DType dtype, void (*check)(Trial&, DType)) {
  return {weft::format("{} {}", name, dtype), [=](Trial& t) { check(t, dtype); }};
}

Case sized(std::string_view name, const Shape& shape, void (*check)(Trial&, const Shape&)) {
  return {weft::format("{} {}", name, shape), [=](Trial& t) { check(t, shape); }};
}

void check_storage(Trial& t, DType dtype) {
  const Input x = t.input({37, 131}, dtype);
  t.expect(x.array, x.host, "the round trip");
  t.expect_same([](const auto& y) { return flip(matrix_transpose(y), 0); }, x);
}

Cases storage_cases() {
  Cases cases;
  for (const DType dtype : all_types) cases.push_back(typed("copies of", dtype, check_storage));
  for (const DType dtype : {f16, bf16, i8}) {
    cases.push_back(typed("rounding to", dtype, [](Trial& t, DType narrow) {
      t.expect_same([=](const auto& x) { return astype(x, narrow); },
                    t.input({4096}, f32, {-99, 99}));
    }));
  }
  cases.emplace_back("a large transposition", [](Trial& t) {
    t.expect_same([](const auto& x) { return matrix_transpose(x); }, t.input({136, 200}, f16));
  });
  cases.emplace_back("f16 subnormals and limits", [](Trial& t) {
    const Input x = t.upload(vector_of(f32, {0x1p-24, 0x3p-25, -0x1p-15, 65519, 65520, inf, nan}));
    t.expect_same([](const auto& y) { return astype(astype(y, f16), f32); }, x);
  });
  return cases;
}

void check_functions(Trial& t, DType dtype) {
  const Input x = t.input({1001}, dtype, {-8, 8});
  const Input y = t.input({1001}, dtype, {0.01, 900});
  t.expect_same([](const auto& a, const auto& b) { return exp(a) / b; }, x, y);
  t.expect_same([](const auto& b) { return log(b) * rsqrt(b); }, y);
  t.expect_same([](const auto& a, const auto& b) { return sin(b) + cos(b) * tanh(a); }, x, y);
  t.expect_same([](const auto& a) { return gelu(a) + silu(a); }, x);
}

void check_integers(Trial& t, DType dtype) {
  t.expect_same([](const auto& a, const auto& b) { return maximum(a * b + 7, a); },
                t.input({33, 31}, dtype), t.input({31}, dtype));
}

void check_wide_integers(Trial& t) {
  constexpr int64_t past_32 = (int64_t{1} << 32) + 5;
  constexpr int64_t past_53 = -(int64_t{1} << 60) - 3;
  const Array x = asarray(std::vector{past_32, past_53}, t.device());
  t.expect_integers(x * 3 + 1, {past_32 * 3 + 1, past_53 * 3 + 1}, "x * 3 + 1");
  t.expect_integers(floor_divide(x, 7), {past_32 / 7, (past_53 - 6) / 7}, "x // 7");
  t.expect_integers(x > 5, {1, 0}, "x > 5");
}

Cases elementwise_cases() {
  Cases cases;
  for (const DType dtype : {f32, f16, f64}) {
    cases.push_back(typed("functions of", dtype, check_functions));
  }
  for (const DType dtype : {u8, i32}) {
    cases.push_back(typed("arithmetic of", dtype, check_integers));
  }
  cases.emplace_back("64-bit integers", check_wide_integers);
  cases.emplace_back("more inputs than a kernel can bind", [](Trial& t) {
    Input total = t.input({100});
    for (int count = 1; count < 40; ++count) {
      const Input next = t.input({100});
      total = {total.array + next.array, total.host + next.host};
    }
    t.expect(total.array, total.host);
  });
  return cases;
}

/// Whole numbers, so that sums are exact and no lost term can hide.
Input counts(Trial& t, const Shape& shape) { return t.input(shape, f32, {-50, 50, true}); }

void check_reductions(Trial& t, const Shape& shape) {
  const Input x = counts(t, shape);
  t.expect_same([](const auto& y) { return sum(y, 1); }, x);
  t.expect_same([](const auto& y) { return argmax(y, 1); }, x);
}

void check_norms(Trial& t, const Shape& shape) {
  t.expect_same([](const auto& x) { return softmax(x, -1); }, t.input(shape, f32, {-9, 9}));
  t.expect_same(
      [&](const auto& x, const auto& gain) { return layer_norm(x, {shape.back()}, gain); },
      t.input(shape, f16), t.input({shape.back()}, f16));
}

Cases reduction_cases() {
  return {sized("short rows of", {301, 7}, check_reductions),
          sized("rows of", {33, 1000}, check_reductions),
          sized("one long row of", {1, 200'003}, check_reductions),
          sized("columns of", {2, 1500, 65}, check_reductions),
          sized("short columns of", {2, 40, 64}, check_reductions),
          sized("softmax and layer_norm of", {9, 768}, check_norms),
          sized("softmax and layer_norm of", {2, 50'257}, check_norms),
          {"NaN wins max", [](Trial& t) {
             Tensor x = t.draw({3, 500}, f32);
             x.elements[777].value = nan;
             t.expect_same([](const auto& y) { return max(y, 1); }, t.upload(x));
           }}};
}

constexpr View by_rows = View::dense;
constexpr View by_columns = View::transposed;

Cases matmul_cases() {
  return {matmul_case({{130, 67}, {67, 129}}),
          matmul_case({{256, 256}, {256, 256}}),
          matmul_case({{256, 128}, {128, 256}, f16, by_rows, by_columns}),
          matmul_case({{3, 129, 33}, {33, 127}, f16, by_columns}),
          matmul_case({{128, 64}, {64, 80}, bf16}),
          matmul_case({{48, 64}, {64, 80}, i8, by_rows, by_columns, i32}),
          matmul_case({{35, 70}, {70, 19}, f64}),
          matmul_case({{12, 8192}, {8192, 10}, f16, by_rows, by_columns, f32})};
}

Cases matvec_cases() {
  return {matmul_case({{1, 2048}, {2048, 130}, f16, by_rows, by_columns}),
          matmul_case({{1, 768}, {768, 256}}),
          matmul_case({{3, 131}, {131, 67}, f32, by_rows, by_columns}),
          matmul_case({{8, 576}, {576, 70}, bf16, by_rows, by_columns})};
}

Cases attention_cases() {
  return {attention_case({.dtype = f16, .group = 4, .keys = 2048, .causal = true, .valid = 1500}),
          attention_case({.group = 3, .keys = 70, .size = 20}),
          attention_case(
              {.dtype = f16, .group = 2, .queries = 130, .keys = 130, .size = 32, .causal = true}),
          attention_case({.dtype = bf16, .queries = 40, .keys = 100, .size = 128}),
          attention_case({.queries = 35, .keys = 67, .size = 16, .mask = Mask::boolean})};
}

void check_gather_and_scatter(Trial& t, DType dtype) {
  const Input x = t.input({50, 33}, dtype, {0, 9, true});
  const Input places = t.input({50, 70}, i64, {-33, 32});
  const Input values = t.input({50, 70}, dtype, {0, 3, true});
  t.expect_same([](const auto& y, const auto& i) { return take(y, i, 0); }, x,
                t.input({7}, i32, {-50, 49}));
  t.expect_same(
      [](const auto& y, const auto& i, const auto& v) { return put_along_axis(y, i, v, 1); }, x,
      places, values);
  t.expect_same(
      [](const auto& y, const auto& i, const auto& v) { return add_along_axis(y, i, v, 1); }, x,
      places, values);
}

Cases indexing_cases() {
  return {typed("gather and scatter", f32, check_gather_and_scatter),
          typed("gather and scatter", u8, check_gather_and_scatter),
          {"an index out of range", [](Trial& t) {
             const Array x = t.input({10}).array;
             const Array index = t.input({1}, i32, {4, 4}).array * 3;
             t.expect_error<IndexError>("take", [&] { take(x, index).item<float>(); }, {"12"});
           }}};
}

void check_sort(Trial& t, const Shape& shape) {
  Tensor keys = t.draw(shape, f32, {-100, 100, true});
  keys.elements[1].value = nan;
  keys.elements[2].value = -inf;
  t.expect_same([](const auto& x) { return argsort(x, -1); }, t.upload(keys));
}

void check_scan(Trial& t, const Shape& shape) {
  t.expect_same([](const auto& x) { return cumulative_sum(x, -1); }, counts(t, shape));
}

Cases sort_and_scan_cases() {
  return {sized("argsort", {5, 77}, check_sort),
          sized("argsort", {2, 5003}, check_sort),
          {"top_k",
           [](Trial& t) {
             const Input x = t.input({20'011});
             t.expect(top_k(x.array, 40).indices, slice(argsort(x.host, 0, true), 0, 0, 40));
           }},
          sized("cumulative_sum", {5, 77}, check_scan),
          sized("cumulative_sum", {2, 50'257}, check_scan)};
}

void check_random_bits(Trial& t) {
  constexpr std::array<uint32_t, 2> key{0x89abcdef, 0x01234567};
  const auto word = [&key](int64_t i) {
    return kernels::threefry<uint32_t>(key, {static_cast<uint32_t>(i), 0})[0];
  };
  t.expect(random::bits({(uint64_t{key[1]} << 32) | key[0]}, {1001}, t.device()),
           tabulate({1001}, u32, word));
}

void check_normal_moments(Trial& t) {
  const Array x = random::normal(random::key(7), {40'000}, f32, t.device());
  const Tensor drawn = vector_of(f32, x.to_vector<double>());
  // Each bound is five standard errors.
  t.expect_true(std::abs(mean(drawn).elements[0].value) < 0.025, "the mean is near 0");
  t.expect_true(std::abs(var(drawn).elements[0].value - 1) < 0.036, "the variance is near 1");
}

}  // namespace

std::vector<CaseGroup> quick_groups() {
  return {
      {"storage", storage_cases()},
      {"elementwise", elementwise_cases()},
      {"reductions", reduction_cases()},
      {"matmul", matmul_cases()},
      {"matvec", matvec_cases()},
      {"attention", attention_cases()},
      {"decoder layer", decoder_cases({.dtype = f16, .rows = 1, .width = 128, .head_size = 32})},
      {"indexing", indexing_cases()},
      {"sort and scan", sort_and_scan_cases()},
      {"random", {{"random bits", check_random_bits}, {"random normal", check_normal_moments}}},
      {"hard numbers", hard_number_cases()}};
}

}  // namespace weft::testing
