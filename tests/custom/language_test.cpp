// Arithmetic, control flow, memory and `map`, against plain loops on the host.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "custom/kernel_helpers.h"

namespace weft::testing {
namespace {

using namespace kernel;

TEST_CASE("integer division and shifts are defined everywhere") {
  const Kernel divisions("divisions", [](In<int> a, In<int> b, Out<int> out) {
    const auto i = global_id().x;
    when(i >= a.size(), [] { exit_thread(); });
    const std::array results{
        a[i] / b[i],  a[i] % b[i], floor_divide(a[i], b[i]), remainder(a[i], b[i]), a[i] << b[i],
        a[i] >> b[i], a[i] / 4,    floor_divide(a[i], 4)};
    for (int k = 0; k < 8; ++k) out(i, k) = results.at(k);
  });
  on_devices([&](const Device& device) {
    const Array a = asarray(Ints{-7, 7, 5, INT32_MIN, -9}, device);
    const Array b = asarray(Ints{2, -2, 0, -1, 40}, device);
    const Array out = divisions.with({.outputs = {{{5, 8}}}})(a, b);
    const auto row = [&](int i) { return ints(slice(out, 0, i, i + 1)); };
    CHECK(row(0) == Ints{-3, -1, -4, 1, -28, -2, -1, -2});
    CHECK(row(1) == Ints{-3, 1, -4, -1, 0, 0, 1, 1});
    CHECK(row(2) == Ints{0, 0, 0, 0, 5, 5, 1, 1});
    CHECK(row(3) == Ints{INT32_MIN, 0, INT32_MIN, 0, 0, -1, -(1 << 29), -(1 << 29)});
    CHECK(row(4) == Ints{0, -9, -1, 31, 0, -1, -2, -3});
  });
}

TEST_CASE("what the tracer knows of an id's range changes no result") {
  const auto formulas = [](const auto& t) {
    return std::vector{
        (t - 9) / 4,        (t - 9) % 4,       (t * 8 + 4) & 7, (t * 4 >> 1) & 2,
        (t ^ 5) / (t + 1),  (t | 3) % 6,       (t - 70) >> 3,   -t / 3,
        (t << 3) % (t + 2), (t - 9) & (t - 3), t / 64,          (5 - t) * (t - 5) / 7};
  };
  const Kernel of_ids("of_ids", [&](Out<int> out) {
    int k = 0;
    for (const Expr& value : formulas(local_index())) out(local_index(), k++) = value;
  });
  Ints expected;
  for (int t = 0; t < 64; ++t) std::ranges::copy(formulas(t), std::back_inserter(expected));
  on_devices([&](const Device& device) {
    CHECK(ints(of_ids.with(
              {.groups = {1}, .group = {64}, .outputs = {{{64, 12}}}, .device = device})()) ==
          expected);
  });
}

int host_search(int x) {
  int total = 0;
  for (int i = x; i > -6; i -= 2) {
    if (i % 3 == 0) continue;
    for (int j = 0; j < 9; ++j) {
      if (j > i) break;
      if (total > 70) return -total;
      total += j;
    }
    total += 1;
  }
  while (total % 5 != 0) ++total;
  return total;
}

Expr traced_search(const Expr& x) {
  Var total = 0;
  loop(x, -6, -2, [&](const Expr& i) {
    when(i % 3 == 0, [] { continue_loop(); });
    loop(0, 9, [&](const Expr& j) {
      when(j > i, [] { break_loop(); });
      when(total > 70, [&] {
        total = -total;
        exit_thread();
      });
      total += j;
    });
    total += 1;
  });
  loop_while([&] { return total % 5 != 0; }, [&] { total += 1; });
  return total;
}

TEST_CASE("map runs loops, with break, continue and exit") {
  Ints expected = varied(40);
  std::ranges::transform(expected, expected.begin(), host_search);
  REQUIRE(std::ranges::min(expected) < 0);
  on_devices([&](const Device& device) {
    CHECK(ints(map(traced_search, asarray(varied(40), device))) == expected);
  });
}

TEST_CASE("a loop ends at the edge of i32") {
  on_devices([](const Device& device) {
    const auto rounds = [](const Expr& first) {
      Var count = 0;
      loop(first, INT32_MAX, 10, [&](const Expr&) { count += 1; });
      return count;
    };
    CHECK(ints(map(rounds, asarray(Ints{INT32_MAX - 25, INT32_MAX}, device))) == Ints{3, 0});
  });
}

TEST_CASE("map broadcasts, branches, gives several results and fuses") {
  const auto function = [](const Expr& a, const Expr& b) {
    Var y = a;
    when(a > b, [&] { y = sqrt(a - b); }, [&] { when(b > 1, [&] { y *= exp(b); }); });
    return std::array<Expr, 2>{y, a > b};
  };
  on_devices([&](const Device& device) {
    const Array a = asarray(Reals{-1, 5}, {2, 1}, device);
    const Array b = asarray(Ints{1, 2, 5}, device);
    const std::vector<Array> results = map(function, a * 1, b);
    const auto first = [&](const Expr& x, const Expr& y) { return function(x, y)[0]; };
    CHECK(explain(sum(map(first, a * 2, b) + 1, 1)).dispatches == 1);
    const std::array expected{-1.0, -std::exp(2.0), -std::exp(5.0),
                              2.0,  std::sqrt(3.0), 5 * std::exp(5.0)};
    const Reals got = results[0].to_vector<float>();
    for (size_t i = 0; i < 6; ++i)
      CHECK(got.at(i) == doctest::Approx(expected.at(i)).epsilon(1e-6));
    CHECK(results[1].dtype() == boolean);
    CHECK(ints(results[1]) == Ints{0, 0, 0, 1, 1, 0});
  });
}

TEST_CASE("bools add and subtract as integers") {
  const auto count = [](const Expr& x) { return ((x > 0) + (x > 1)) * 10 + ((x > 0) - (x < 0)); };
  on_devices([&](const Device& device) {
    CHECK(ints(map(count, asarray(Ints{-1, 0, 1, 2}, device))) == Ints{-1, 0, 11, 21});
  });
}

TEST_CASE("a local array takes run-time indices, and a named element is a copy") {
  const Kernel modes("modes", [](In<int> x, InOut<int> out) {
    const Buffer counts = local(i32, {3});
    loop(0, x.size(), [&](const Expr& i) { counts[remainder(x[i], 3)] += 1; });
    auto first = out[0];
    for (int k = 0; k < 3; ++k) out[k] = counts[k];
    out[3] = first;
    first = 77;
    out[4] = bitcast(cast(first, f32), i32);
  });
  on_devices([&](const Device& device) {
    const Array x = asarray(Ints{0, 1, 4, -1, 7, 9}, device);
    CHECK(ints(modes.with({.grid = {1}, .group = {1}})(x, asarray(Ints(5, 8), device))) ==
          Ints{2, 3, 1, 8, 0x429a0000});
  });
}

TEST_CASE("vectors start anywhere, and are filled past an edge") {
  const Kernel shift("shift", [](In<> x, Out<> out) {
    const auto [run, row, layer] = global_id();
    when(row < x.shape(0) && run < 3,
         [&] { out.store_vector({row, run * 4}, x.load_vector_or({row, run * 4 - 4}, 4, 50)); });
  });
  const Ints values = varied(5 * 7);
  Ints expected;
  for (int i = 0; i < 5 * 13; ++i) {
    const int column = i % 13 - 4;
    expected.push_back(column == 8                 ? 0
                       : column < 0 || column == 7 ? 50
                                                   : values[i / 13 * 7 + column]);
  }
  on_devices([&](const Device& device) {
    for (const DType dtype : {f32, f16, i8, i64}) {
      const Array x = astype(asarray(values, {5, 7}, device), dtype);
      CHECK(ints(shift.with({.grid = {3, 5}, .outputs = {{{5, 13}}}})(x)) == expected);
    }
  });
}

TEST_CASE("many threads add floats to one element, with and without its old value") {
  const Kernel add("add", [](In<float> x, Out<float> total, Out<float> before, bool keeps) {
    const auto i = global_id().x;
    const auto old = atomic_add(total[0], x[i]);
    if (keeps) before[i] = old;
  });
  Ints steps(512);
  std::iota(steps.begin(), steps.end(), 0);
  on_devices([&](const Device& device) {
    const Ints values = varied(512);
    const Array total = add.call({astype(asarray(values, device), f32), false})[0];
    CHECK(ints(total)[0] == std::reduce(values.begin(), values.end()));
    Ints before = ints(add.call({ones({512}, f32, device), true})[1]);
    std::ranges::sort(before);
    CHECK(before == steps);
  });
}

TEST_CASE("atomics, in shared memory and in buffers") {
  const Kernel gather("gather", [](In<> x, InOut<> out) {
    const Buffer total = shared(x.dtype(), {1});
    const auto i = global_id().x;
    when(local_index() == 0, [&] { total[0] = 0; });
    barrier();
    when(i < x.size(), [&] {
      atomic_add(total[0], x[i]);
      atomic_min(out[1], x[i]);
      atomic_max(out[2], x[i]);
      when(atomic_compare_exchange(out[3], 5, 6) == 5, [&] { atomic_add(out[4], 1); });
      atomic_add(out[6], atomic_exchange(out[5], 1));
      if (x.dtype() == f32) return;
      atomic_and(out[7], x[i] | 4);
      atomic_or(out[8], x[i] & 18);
      atomic_xor(out[9], x[i]);
    });
    barrier();
    when(local_index() == 0, [&] { atomic_add(out[0], total[0]); });
  });
  on_devices([&](const Device& device) {
    for (const DType dtype : {f32, i32, u32}) {
      CAPTURE(to_string(dtype));
      Ints values = varied(100);
      Ints expected{5, 5, 5, 6, 6, 1, 5 + 5 + 99, 5, 5, 5};
      for (int& value : values) {
        if (dtype == u32) value += 11;
        expected[0] += value;
        expected[1] = std::min(expected[1], value);
        expected[2] = std::max(expected[2], value);
        if (dtype == f32) continue;
        expected[7] &= value | 4;
        expected[8] |= value & 18;
        expected[9] ^= value;
      }
      const Array x = astype(asarray(values, device), dtype);
      CHECK(ints(gather.with({.group = {32}})(x, full({10}, 5, dtype, device))) == expected);
    }
  });
}

}  // namespace
}  // namespace weft::testing
