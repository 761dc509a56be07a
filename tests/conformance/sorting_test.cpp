// Sorting, top-k, running sums and products, on both sides of what one group of threads holds.

#include "conformance/suite.h"

namespace weft::testing {
namespace {

struct Lanes {
  Shape shape;
  int axis = -1;
  DType dtype = f32;
  View view = View::dense;
  Speed needs = Speed::simulated;

  std::string name() const { return weft::format("{} {} along {}", dtype, shape, axis); }
};

std::vector<Lanes> all_lanes() {
  std::vector<Lanes> lanes{
      {{1}},
      {{300, 2}},
      {{33, 5, 3}, 0, f32, View::flipped},
      {{3, 1024}, 1, f16},
      {{2, 1025}, 1, f32, View::stepped},
      {{4096}, 0, i32},
      {{2, 4099}},
      {{5001, 2}, 0, i64},
      {{1, 50257}, 1, f32, View::dense, Speed::software},
      {{1100003}, 0, i32, View::dense, Speed::native},
  };
  for (const DType dtype : all_types) lanes.push_back({{5, 77}, 1, dtype});
  return lanes;
}

/// Many ties, and for floats the values that a careless comparison puts in the wrong place.
Input keys(Trial& t, const Lanes& row) {
  Tensor values = t.draw(row.shape, row.dtype, {-100, 100, true});
  if (is_floating(row.dtype)) {
    const std::array specials{nan, -nan, inf, -inf, 0.0, -0.0, 0.5, -0.25};
    for (const double special : specials) {
      values.elements[t.pick(row.shape.elements())].value = special;
    }
  }
  return t.upload(values, row.view);
}

void check_top_k(Trial& t, const Input& x, int64_t k, int axis, bool largest) {
  const TopK got = top_k(x.array, k, axis, largest);
  const Tensor indices = slice(argsort(x.host, axis, largest), axis, 0, k);
  t.expect(got.indices, indices, weft::format("indices of the top {}", k));
  t.expect(got.values, take_along_axis(x.host, indices, axis), weft::format("the top {}", k));
}

TEST_CASE("sorting") {
  Table table(Widths::all);
  int count = 0;
  for (const Lanes& row : all_lanes()) {
    const bool descending = count++ % 2 == 1;
    table.add("sort " + row.name(), row.needs, [=](Trial& t) {
      const Input x = keys(t, row);
      t.expect_same([&](const auto& y) { return argsort(y, row.axis, descending); }, x);
      t.expect_same([&](const auto& y) { return sort(y, row.axis, descending); }, x);
    });
    if (row.shape == Shape{5, 77} && row.dtype != bf16) continue;
    table.add("top_k " + row.name(), row.needs, [=](Trial& t) {
      const Input x = keys(t, row);
      check_top_k(t, x, std::min<int64_t>(x.host.length(row.axis), 40), row.axis, !descending);
    });
  }
  for (const int64_t k : {0, 1, 1500, 5003}) {
    table.add(weft::format("top_k, {} of 5003", k),
              [=](Trial& t) { check_top_k(t, t.input({5003}), k, 0, true); });
  }
  table.run();
}

TEST_CASE("running sums") {
  Table table(Widths::all);
  for (const Lanes& row : all_lanes()) {
    table.add("cumulative_sum " + row.name(), row.needs, [=](Trial& t) {
      // Long sums get whole numbers, so that they are exact.
      const Range range{1, 3, row.shape.elements() > 4000};
      t.expect_same([&](const auto& x) { return cumulative_sum(x, row.axis); },
                    t.input(row.shape, row.dtype, range, row.view));
    });
  }
  table.run();
}

/// Signs and a few small factors, so that every order of multiplying is exact.
void check_running_product(Trial& t, const Lanes& row) {
  Tensor factors = tabulate(row.shape, row.dtype, [&](int64_t) { return t.pick(2) == 0 ? 1 : -1; });
  for (const double factor : {2, 3, 5})
    factors.elements[t.pick(row.shape.elements())].value = factor;
  const Input x = t.upload(factors, row.view);
  const auto multiply_along = [](reference::Numbers lane, int64_t) {
    for (size_t i = 1; i < lane.size(); ++i) lane[i].value *= lane[i - 1].value;
    return lane;
  };
  t.expect(cumulative_prod(x.array, row.axis, row.dtype),
           map_lanes(x.host, row.axis, x.host.length(row.axis), multiply_along));
}

TEST_CASE("running products") {
  const std::vector<Lanes> lanes{
      {{33, 5, 3}, 0, f32, View::flipped},
      {{5, 77}, 1, i8},
      {{2, 4099}},
      {{1500, 2}, 0, i64},
      {{1100003}, 0, i32, View::dense, Speed::native},
  };
  Table table(Widths::all);
  for (const Lanes& row : lanes) {
    table.add("cumulative_prod " + row.name(), row.needs,
              [=](Trial& t) { check_running_product(t, row); });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
