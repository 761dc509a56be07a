// Kinds of fault that users of other GPU libraries have met. The other files hold more of each
// kind.

#include "conformance/suite.h"

namespace weft::testing {
namespace {

TEST_CASE("hard numbers") {
  Table table(Widths::all);
  for (const Case& one : hard_number_cases()) table.add(one);
  table.run();
}

TEST_CASE("hard shapes") {
  Table table;
  table.add("empty arrays", [](Trial& t) {
    const Input x = t.input({1, 8, 0, 128});
    const Input full = t.input({1, 8, 3, 128});
    t.expect_same([](const auto& y) { return exp(swapaxes(y, 1, 2)) + 1; }, x);
    t.expect_same([](const auto& y) { return sum(y, 2); }, x);
    t.expect_same([](const auto& y) { return prod(y, 2); }, x);
    t.expect_same([](const auto& y) { return mean(y, 2); }, x);
    t.expect_same([](const auto& y) { return all(y); }, x);
    t.expect_same([](const auto& y) { return any(y); }, x);
    t.expect_same([](const auto& y) { return max(y, 3); }, x);
    t.expect_same([](const auto& y) { return cumulative_sum(sort(y, 2), 3); }, x);
    t.expect_same([](const auto& y) { return matmul(matrix_transpose(y), y); }, x);
    t.expect_same([](const auto& y, const auto& z) { return concat(std::vector{y, z}, 2); }, x,
                  full);
    t.expect_same([](const auto& y, const auto& z) { return update_slice(z, y, 2, 1); }, x, full);
    t.expect_same([](const auto& y, const auto& i) { return take(y, i, 2); }, full,
                  t.input({0}, i64));
    t.expect(nn::softmax(x.array, 2), x.host);
    t.expect(nn::layer_norm(x.array, {128}), x.host);
    t.expect(nn::scaled_dot_product_attention(x.array, full.array, full.array), x.host);
    t.expect(nn::scaled_dot_product_attention(full.array, x.array, x.array), full.host * 0);
    t.expect_error<ValueError>("max of nothing", [&] { max(x.array, 2); }, {"max"});
  });
  table.add("views with odd sizes", [](Trial& t) {
    const Input x = t.upload(tabulate({27, 31, 31}, f32, [](int64_t i) { return i; }));
    const Tensor want = permute_dims(x.host, {1, 2, 0});
    t.expect(permute_dims(x.array, {1, 2, 0}), want);
    t.expect(permute_dims(reshape(arange(25947, f32, t.device()), {27, 31, 31}), {1, 2, 0}), want);
  });
  table.add("data that does not fit its shape", [](Trial& t) {
    t.expect_error<ValueError>(
        "asarray", [&] { asarray(std::vector<float>(5), {2, 3}, t.device()); }, {"5", "(2, 3)"});
  });
  table.add("too little memory", [](Trial& t) {
    const Input x = t.input({1024});
    t.expect_error<Error>("4 TiB",
                          [&] { eval(broadcast_to(x.array, {1 << 15, 1 << 15, 1024}) + 1); });
    t.expect(-x.array, -x.host);
  });
  table.run();
}

/// Whether the plan has a grid with more than one row.
bool folds_a_grid(const Array& x) {
  const std::string text = explain(x).text;
  const std::string times = "×";
  const size_t grid = text.find("grid ");
  return grid != std::string::npos &&
         std::stoi(text.substr(text.find(times, grid) + times.size())) > 1;
}

/// Too many for a host tensor. The period is a prime, so that no block size hides a misplaced part.
template <class T>
std::vector<T> long_ramp(int64_t count) {
  std::vector<T> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(i % 251);
  return values;
}

void check_add_one(Trial& t, int64_t count) {
  std::vector<uint8_t> values = long_ramp<uint8_t>(count);
  const Array result = asarray(values, t.device()) + 1;
  for (uint8_t& value : values) ++value;
  t.expect_true(result.to_vector<uint8_t>() == values, "every element is one more");
}

TEST_CASE("limits") {
  Table table;
  table.add("more groups than one grid axis holds, at 16", [](Trial& t) {
    const Input x = t.input({300'001});
    if (t.device_name() == "sim0") t.expect_true(folds_a_grid(x.array + 1), "the grid is folded");
    t.expect(x.array + 1, x.host + 1);
  });
  table.add("more groups than one grid axis holds, at 65,535", Speed::native,
            [](Trial& t) { check_add_one(t, 65'535LL * 256 * 16 + 1); });
  table.add("more rows than one grid axis holds", Speed::software, [](Trial& t) {
    const Input x = t.input({65'537, 2, 9});
    t.expect_same([](const auto& y) { return matmul(y, matrix_transpose(y)); }, x);
  });
  table.add("an array larger than 128 MiB", Speed::software, [](Trial& t) {
    // Whole numbers whose every partial sum stays exact: each run of 251 adds up to 0.
    constexpr int64_t count = 33'792'000;
    std::vector<float> values = long_ramp<float>(count);
    double want = 0;
    for (float& value : values) {
      value = value == 250 ? 0 : value < 125 ? 1 : -1;
      want += 2 * value;
    }
    t.expect(sum(asarray(values, t.device()) * 2), tensor({}, f32, {want}));
  });
  table.add("more inputs than a kernel can bind", [](Trial& t) {
    Array total = t.input({100}, f32, {1, 1}).array;
    for (int i = 2; i <= 40; ++i) {
      const double value = i;
      total = total + t.input({100}, f32, {value, value}).array;
    }
    if (t.device_name().starts_with("sim"))
      t.expect_true(explain(total).dispatches > 1, "it is split");
    t.expect(total, t.draw({100}, f32, {820, 820}));
  });
  table.add("a long queue", Speed::native, [](Trial& t) {
    // Each product moves every row down by one, so the result counts the products that ran.
    constexpr int64_t size = 512;
    constexpr int64_t products = 700;
    const Tensor shift =
        tabulate({size, size}, f32, [](int64_t i) { return (i % size + 1) % size == i / size; });
    const Array matrix = t.upload(shift).array;
    Input x = t.input({size, size});
    for (int64_t step = 0; step < products; ++step) x.array = matmul(matrix, x.array);
    const int64_t cut = size - products % size;
    t.expect(x.array, reference::concat({slice(x.host, 0, cut, {}), slice(x.host, 0, 0, cut)}, 0));
  });
  table.add("memory over time", Speed::software, [](Trial& t) {
    const auto held_after = [&](int calls) {
      for (int call = 0; call < calls; ++call) {
        const int64_t count = 2000 + t.pick(2000);
        const Array x = asarray(std::vector<int32_t>(count, 1), t.device());
        if (sum(x * 2).item<int64_t>() != 2 * count)
          t.fail(weft::format("the sum of {} is wrong", count));
      }
      t.device().synchronize();
      return t.device().memory();
    };
    const MemoryUsage early = held_after(1000);
    const MemoryUsage late = held_after(9000);
    constexpr uint64_t slack = 1 << 20;
    t.expect_true(late.used + late.pooled <= early.used + early.pooled + slack,
                  weft::format("{} bytes in use, then {}, is flat", early.used, late.used));
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
