// Sums, shuffles and tiles give the same results at every width of subgroup, and with none.

#include <algorithm>
#include <numeric>

#include "custom/kernel_helpers.h"

namespace weft::testing {
namespace {

using namespace kernel;

TEST_CASE("sums and shuffles combine the threads that are still active") {
  constexpr int count = 170;
  constexpr int group = 128;
  const Kernel combine("combine", [](In<> x, Out<> out) {
    const auto i = global_id().x;
    when(i >= x.size(), [] { exit_thread(); });
    const std::array results{subgroup_sum(x[i]),
                             subgroup_min(x[i] + 20),
                             subgroup_max(x[i] - 20),
                             group_sum(x[i]),
                             group_max(x[i] - 20),
                             subgroup_broadcast(x[i], 3),
                             subgroup_shuffle_xor(x[i], 17),
                             subgroup_shuffle(x[i], lane_id() + 1)};
    for (int k = 0; k < 8; ++k) out(i, k) = results.at(k);
    when(i % 2 == 0, [&] { loop(0, 2, [&](const Expr&) { out(i, 8) += subgroup_sum(1); }); });
  });
  const Ints values = varied(count);
  const auto at = [&](int i) { return i < count ? values[i] : 0; };
  const auto run = [&](int i, int width) {
    return std::span(values).subspan(i / width * width, std::min(width, count - i / width * width));
  };
  const auto total = [](std::span<const int> part) {
    return std::reduce(part.begin(), part.end());
  };
  Ints expected;
  for (int i = 0; i < count; ++i) {
    const auto lanes = run(i, 32);
    expected.insert(
        expected.end(),
        {total(lanes), std::ranges::min(lanes) + 20, std::ranges::max(lanes) - 20,
         total(run(i, group)), std::ranges::max(run(i, group)) - 20, lanes[3], at(i ^ 17),
         at(i / 32 * 32 + (i + 1) % 32), i % 2 == 0 ? static_cast<int>(lanes.size()) : 0});
  }
  const Launch launch{.grid = {count}, .group = {group}, .outputs = {{{count, 9}}}};
  on_devices(
      [&](const Device& device) {
        for (const DType dtype : {f32, i64}) {
          CHECK(ints(combine.with(launch)(astype(asarray(values, device), dtype))) == expected);
        }
      },
      true);
}

TEST_CASE("a group of any size has a sum") {
  const Kernel total("total", [](In<int> x, Out<int> out) {
    out[local_index()] = group_sum(x[local_index()] > 0);
  });
  const Ints values = varied(45);
  const auto positive =
      static_cast<int>(std::ranges::count_if(values, [](int x) { return x > 0; }));
  on_devices([&](const Device& device) {
    CHECK(ints(total.with({.group = {45}})(asarray(values, device))) == Ints(45, positive));
  });
}

TEST_CASE("tiles multiply") {
  // Each of two subgroups takes 16 rows of a, which is 32 by 32, times the transpose of b.
  const Kernel product("product", [](In<> a, In<> b, Out<> c) {
    const Buffer left = shared(a.dtype(), {32, 32});
    const Buffer right = shared(a.dtype(), {16, 32});
    const Buffer sums = shared(c.dtype(), {32, 16});
    loop(local_index() * 4, 1024, 256,
         [&](const Expr& i) { left.store_vector({i}, a.load_vector({i}, 4)); });
    loop(local_index(), 512, 64, [&](const Expr& i) { right[i] = b[i]; });
    barrier();
    const TileSum sum(a.dtype());
    const auto row = subgroup_id() * tile_size;
    loop(0, 32, tile_size,
         [&](const Expr& k) { sum.add_product(left.tile(row, k), right.tile(0, k).transposed()); });
    sum.store(sums.tile(row, 0));
    barrier();
    loop(local_index(), 512, 64, [&](const Expr& i) { c[i] = sums[i]; });
  });
  const Ints a = varied(1024);
  const Ints b = varied(512, 1);
  Ints expected(512);
  for (int i = 0; i < 512 * 32; ++i) {
    expected[i / 32] += a[i / 512 * 32 + i % 32] * b[i % 512];
  }
  on_devices([&](const Device& device) {
    for (const DType dtype : {f16, bf16, f32, i8}) {
      CAPTURE(to_string(dtype));
      const Launch launch{
          .groups = {1}, .group = {64}, .outputs = {{{32, 16}, dtype == i8 ? i32 : f32}}};
      CHECK(ints(product.with(launch)(astype(asarray(a, device), dtype),
                                      astype(asarray(b, device), dtype))) == expected);
    }
  });
}

}  // namespace
}  // namespace weft::testing
