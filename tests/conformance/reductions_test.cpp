// Reductions, softmax and norms.

#include <string_view>

#include "conformance/suite.h"

namespace weft::testing {
namespace {

using namespace nn;

struct Reduction {
  std::string_view name;
  Array (*function)(const Array&, const Axes&, bool);
  Tensor (*truth)(const Tensor&, const Axes&, bool);
};

const Reduction summation{"sum", sum, reference::sum};
const Reduction largest{"max", max, reference::max};
const std::vector<Reduction> reductions{
    summation,
    largest,
    {"min", min, reference::min},
    {"prod", prod, reference::prod},
    {"mean", mean, reference::mean},
    {"var", [](const Array& x, const Axes& axes, bool keep) { return var(x, axes, keep, 1); },
     [](const Tensor& x, const Axes& axes, bool keep) { return var(x, axes, keep, 1); }},
    {"all", all, reference::all},
    {"any", any, reference::any},
};

void check(Trial& t, const Reduction& row, const Input& x, const Axes& axes, bool keep = false) {
  t.expect(row.function(x.array, axes, keep), row.truth(x.host, axes, keep), std::string(row.name));
}

/// Values that leave the result in range, and the answer to `all` and `any` open.
Tensor values_for(Trial& t, const Reduction& row, const Shape& shape, DType dtype) {
  if (row.name == "all" || row.name == "any") {
    return tabulate(shape, dtype,
                    [&](int64_t) { return (t.pick(30) == 0) == (row.name == "any"); });
  }
  if (row.name != "prod") return t.draw(shape, dtype);
  return t.draw(shape, dtype, is_floating(dtype) ? Range{0.7, 1.4} : Range{1, 2});
}

TEST_CASE("reductions of every type") {
  Table table(Widths::all);
  for (const Reduction& row : reductions) {
    for (const DType dtype : all_types) {
      table.add(weft::format("{} {}", row.name, dtype), [=](Trial& t) {
        check(t, row, t.upload(values_for(t, row, {11, 37}, dtype)), -1);
      });
    }
  }
  for (const DType dtype : all_types) {
    table.add(weft::format("argmax and argmin {}", dtype), [=](Trial& t) {
      const Input x = t.input({9, 131}, dtype, {0, 20, true});
      t.expect_same([](const auto& y) { return argmax(y, 1); }, x);
      t.expect_same([](const auto& y) { return argmin(y, -1, true); }, x);
    });
  }
  table.run();
}

struct Layout {
  Shape shape;
  Axes axes;
  View view = View::dense;
  DType dtype = f32;
  Speed needs = Speed::simulated;
};

const std::vector<Layout> layouts{
    {{}, {}},
    {{1}, 0},
    {{7, 1}, 1},
    {{5, 7, 9}, {}},
    {{5, 7, 9}, 0},
    {{5, 7, 9}, 1, View::flipped},
    {{5, 7, 9}, {0, 2}},
    {{5, 7, 9}, {-1, 1}, View::transposed},
    {{5, 7, 9}, std::vector<int>{}},
    {{3, 4, 5, 6}, {1, 3}, View::stepped, f16},
    {{6, 300}, 1, View::offset, f16},
    {{6, 300}, 0, View::broadcast},
    {{5, 1024}, 1, View::dense, bf16},
    {{3, 4099}, 1},
    {{2, 32768}, 1},
    {{100003}, 0},
    {{70001}, 0, View::stepped, i8},
    {{5003, 3}, 1},
    {{4096, 8}, 1, View::dense, f16},
    {{1025, 67}, 0},
    {{512, 256}, 0, View::dense, f16},
    {{20011, 3}, 0, View::dense, i32},
    {{300007, 5}, 1, View::dense, f32, Speed::software},
    {{1500, 2050}, 0, View::dense, f32, Speed::native},
    {{4000037}, 0, View::dense, f32, Speed::native},
};

TEST_CASE("reductions over every layout") {
  Table table(Widths::all);
  int count = 0;
  for (const Layout& row : layouts) {
    const bool keep = count++ % 2 == 0;
    const std::string name = weft::format("layout {}: {} {}", count, row.dtype, row.shape);
    table.add("sum and max, " + name, row.needs, [=](Trial& t) {
      // Odd numbers: their sums are exact, and change with any term that is lost.
      const auto odd = [&](int64_t) { return 2 * t.pick(4) - 3; };
      check(t, summation, t.upload(tabulate(row.shape, row.dtype, odd), row.view), row.axes, keep);
      check(t, largest, t.input(row.shape, row.dtype, row.view), row.axes, keep);
    });
  }
  table.run();
}

TEST_CASE("reductions at their edges") {
  Table table(Widths::all);
  for (const DType dtype : {f16, f32, f64}) {
    table.add(weft::format("NaN and infinity in reductions {}", dtype), [=](Trial& t) {
      Tensor values = t.draw({11, 37}, dtype);
      const std::vector<std::pair<int, double>> places{
          {0, nan}, {73, nan}, {80, nan}, {90, nan}, {120, inf}, {150, inf}, {160, -inf}};
      for (const auto& [position, value] : places) values.elements[position].value = value;
      for (int column = 0; column < 37; ++column) values.elements[5 * 37 + column].value = -inf;
      const Input x = t.upload(values);
      for (const Reduction& row : reductions) {
        if (row.name != "prod") check(t, row, x, -1);
      }
      t.expect_same([](const auto& y) { return argmax(y, 1); }, x);
      t.expect_same([](const auto& y) { return argmin(y, 1); }, x);
    });
  }
  table.add("argmax of a vocabulary, with ties", [](Trial& t) {
    t.expect_same([](const auto& x) { return argmax(x); },
                  t.input({1, 50257}, f32, {-9000, 0, true}));
  });
  table.add("argmin of columns", [](Trial& t) {
    t.expect_same([](const auto& x) { return argmin(x, 0); }, t.input({700, 9}, f16));
  });
  table.add("sums are repeatable", [](Trial& t) {
    const Array x = t.input({100003}).array;
    const auto first = sum(x).item<float>();
    for (int run = 0; run < 3; ++run) t.expect_true(sum(x).item<float>() == first, "the same bits");
  });
  table.add("a sum of sums over other axes", [](Trial& t) {
    t.expect_same([](const auto& x) { return sum(x * sum(x, 0) + max(x, 1, true), 1); },
                  t.input({33, 33}));
  });
  table.run();
}

struct Rows {
  Shape shape;
  DType dtype = f32;
  View view = View::dense;
};

const std::vector<Rows> rows{
    {{3, 1}},
    {{301, 5}},
    {{2, 3, 37}, f64},
    {{7, 64}, f16},
    {{5, 130}, bf16, View::transposed},
    {{3, 768}},
    {{3, 1001}, f16, View::offset},
    {{1, 4096}, bf16},
    {{2, 50257}},
};

TEST_CASE("softmax and norms") {
  Table table(Widths::all);
  for (const Rows& row : rows) {
    const std::string variant = weft::format("{} {}", row.dtype, row.shape);
    const Shape last{row.shape.back()};
    table.add("softmax " + variant, [=](Trial& t) {
      const Input x = t.input(row.shape, row.dtype, {-8, 8}, row.view);
      t.expect_same([](const auto& y) { return softmax(y, -1); }, x);
    });
    table.add("layer_norm " + variant, [=](Trial& t) {
      const Input x = t.input(row.shape, row.dtype, {-2, 5}, row.view);
      const Input weight = t.input(last, row.dtype);
      const Input bias = t.input(last, row.dtype);
      t.expect_same(
          [&](const auto& y, const auto& w, const auto& b) { return layer_norm(y, last, w, b); }, x,
          weight, bias);
    });
    table.add("rms_norm " + variant, [=](Trial& t) {
      // The squares overflow f16.
      const Input x = t.input(row.shape, row.dtype, {-900, 900}, row.view);
      const Input weight = t.input(last, row.dtype);
      t.expect_same([&](const auto& y, const auto& w) { return rms_norm(y, last, w, 1e-6); }, x,
                    weight);
    });
  }
  for (const DType dtype : {f16, bf16, f32, f64, i32}) {
    table.add(weft::format("log_softmax {}", dtype), [=](Trial& t) {
      t.expect_same([](const auto& x) { return log_softmax(x, 1); },
                    t.input({5, 203}, dtype, {-90, 90}));
    });
  }
  table.add("softmax over other axes", [](Trial& t) {
    const Input x = t.input({6, 35, 9}, f32, {-4, 4});
    t.expect_same([](const auto& y) { return softmax(y, 0); }, x);
    t.expect_same([](const auto& y) { return softmax(y, 1); }, x);
  });
  table.add("softmax of huge and hidden scores", [](Trial& t) {
    const Tensor scores =
        tensor({4, 3}, f32, {1e4, 1e4 - 1, -1e4, -inf, 0, 1, -inf, -inf, -inf, 1, nan, 2});
    t.expect_same([](const auto& x) { return softmax(x, 1); }, t.upload(scores));
  });
  table.add("norms over two axes, with eps that matters", [](Trial& t) {
    const Input x = t.input({4, 5, 7}, f32, {-1e-3, 1e-3});
    t.expect_same([](const auto& y) { return layer_norm(y, {5, 7}); }, x);
    t.expect_same([](const auto& y) { return rms_norm(y, {5, 7}); }, x);
  });
  table.run();
}

TEST_CASE("softmax and norms, spelled out") {
  const auto spelled_softmax = [](const auto& x) {
    const auto weights = exp(x - max(x, -1, true));
    return weights / sum(weights, -1, true);
  };
  const auto spelled_layer_norm = [](const auto& x) {
    const auto centred = x - mean(x, -1, true);
    return centred * rsqrt(mean(square(centred), -1, true) + 1e-5);
  };
  Table table(Widths::all);
  for (const Shape& shape : {Shape{9, 45}, Shape{3, 2048}}) {
    table.add(weft::format("spelled softmax {}", shape),
              [=](Trial& t) { t.expect_same(spelled_softmax, t.input(shape, f32, {-5, 5})); });
    table.add(weft::format("spelled layer norm {}", shape),
              [=](Trial& t) { t.expect_same(spelled_layer_norm, t.input(shape, f32, {0, 5})); });
  }
  table.add("a norm whose sum is a result too", [](Trial& t) {
    const Input x = t.input({9, 45}, f32, {1, 2});
    const Array total = sum(x.array, 1, true);
    t.expect(total, sum(x.host, 1, true));
    t.expect(x.array / total, x.host / sum(x.host, 1, true));
  });
  table.add("row sums broadcast along the other axis", [](Trial& t) {
    t.expect_same([](const auto& x) { return x - sum(x, 1); }, t.input({40, 40}));
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
