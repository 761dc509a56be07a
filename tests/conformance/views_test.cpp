// Views, broadcasting and joining.

#include "conformance/suite.h"

namespace weft::testing {
namespace {

// Each takes a shape of (4, 6, 10).
const std::vector<Formula> chains{
    Formula("reshape", [](const auto& x) { return reshape(x, {5, -1, 3}); }),
    Formula("permute_dims", [](const auto& x) { return permute_dims(x, {2, 0, -2}); }),
    Formula("flip", [](const auto& x) { return flip(flip(x, 0), -1); }),
    Formula("slice with steps",
            [](const auto& x) { return slice(slice(x, 2, 1, {}, 3), 1, -2, 0, -2); }),
    Formula("slice past the ends",
            [](const auto& x) { return slice(slice(x, 0, -9, 99), 2, 99, -99, -4); }),
    Formula("squeeze",
            [](const auto& x) { return squeeze(expand_dims(slice(x, 1, 3, 4), -1), 1); }),
    Formula("reshape of a transpose",
            [](const auto& x) { return reshape(swapaxes(x, 0, 2), {15, 16}); }),
    Formula("reshapes and transposes",
            [](const auto& x) {
              const auto once = matrix_transpose(reshape(matrix_transpose(x), {16, 15}));
              return reshape(swapaxes(reshape(once, {3, 8, 10}), 0, 1), {-1});
            }),
    Formula("reshape of a slice",
            [](const auto& x) { return reshape(slice(x, 2, 1, 8), {21, 8}); }),
    Formula("reshape of a broadcast",
            [](const auto& x) {
              return reshape(broadcast_to(expand_dims(x, 1), {2, 4, 3, 6, 10}), {9, -1});
            }),
    Formula("views between arithmetic",
            [](const auto& x) {
              const auto y = reshape(swapaxes(x + x, 0, 1), {4, 6, 10});
              return slice(y * flip(x, 1), 2, 3, {});
            }),
    Formula("twelve axes",
            [](const auto& x) {
              const auto y = reshape(x, {2, 1, 2, 1, 3, 1, 2, 1, 5, 1, 2, 1});
              return permute_dims(y, {10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 11}) + 1;
            }),
};

TEST_CASE("chains of views") {
  Table table;
  size_t count = 0;
  for (const Formula& row : chains) {
    for (const DType dtype : {f32, count++ % 2 == 0 ? i8 : f16}) {
      table.add(weft::format("{} {}", row.name, dtype), [=](Trial& t) {
        const Input x = t.input({4, 6, 10}, dtype);
        t.expect(row.function(x.array), row.truth(x.host));
      });
    }
  }
  table.run();
}

TEST_CASE("elementwise work through views") {
  Table table;
  for (const DType dtype : {u8, f16, f32, i64}) {
    for (const View view : all_views) {
      for (const Shape& shape : {Shape{3, 7, 37}, Shape{2, 16, 64}}) {
        table.add(weft::format("a * b + a {} {} {}", dtype, shape, to_string(view)), [=](Trial& t) {
          const Input a = t.input(shape, dtype, view);
          const Input b = t.input(shape, dtype);
          t.expect_same([](const auto& x, const auto& y) { return x * y + x; }, a, b);
        });
      }
    }
  }
  const std::vector<std::array<Shape, 2>> broadcasts{
      {{{}, {}}},        {{{}, {65}}},        {{{33, 1}, {1, 35}}},
      {{{9, 64}, {64}}}, {{{9, 64}, {9, 1}}}, {{{2, 1, 5, 1, 3}, {4, 1, 7, 3}}}};
  for (const auto& shapes : broadcasts) {
    table.add(weft::format("broadcast {} with {}", shapes[0], shapes[1]), [=](Trial& t) {
      const Input a = t.input(shapes[0], bf16);
      const Input b = t.input(shapes[1], bf16);
      t.expect_same([](const auto& x, const auto& y) { return x - y; }, a, b);
    });
  }
  for (const DType dtype : {i8, f16, f32}) {
    table.add(weft::format("every short length and offset {}", dtype), [=](Trial& t) {
      const Input x = t.input({40}, dtype);
      for (int64_t length = 1; length <= 18; ++length) {
        const int64_t start = length * 3 % 17;
        t.expect_same([=](const auto& y) { return -slice(y, 0, start, start + length); }, x);
      }
    });
  }
  table.run();
}

void check_concat(Trial& t, DType dtype, int axis, const std::vector<int64_t>& lengths) {
  std::vector<Array> arrays;
  std::vector<Tensor> tensors;
  for (const int64_t length : lengths) {
    Shape shape{3, 5, 7};
    shape[axis] = length;
    const Input piece = t.input(shape, dtype, all_views.at(arrays.size() % 2));
    arrays.push_back(piece.array);
    tensors.push_back(piece.host);
  }
  t.expect(concat(arrays, axis), concat(tensors, axis));
}

TEST_CASE("large transpositions and tails") {
  Table table;
  for (const auto& [shape, dtype] : std::vector<std::pair<Shape, DType>>{
           {{136, 200}, f16}, {{3, 75, 91}, f32}, {{2, 132, 70}, u8}}) {
    table.add(weft::format("transposed {} {}", dtype, shape),
              [shape = shape, dtype = dtype](Trial& t) {
                t.expect_same([](const auto& a, const auto& b) { return a + b; },
                              t.input(shape, dtype, View::transposed), t.input(shape, dtype));
              });
  }
  for (const DType dtype : {u8, f32}) {
    table.add(weft::format("odd length {}", dtype), [=](Trial& t) {
      t.expect_same([](const auto& a) { return a + a; }, t.input({16391}, dtype));
    });
  }
  table.add("a vector broadcast down many rows", Speed::native, [](Trial& t) {
    t.expect_same([](const auto& a, const auto& b) { return a * b + b; }, t.input({4100, 1100}),
                  t.input({1100}));
  });
  table.run();
}

TEST_CASE("joining") {
  Table table;
  int count = 0;
  for (const DType dtype : all_types) {
    const int axis = 2 - count++ % 3;
    table.add(weft::format("concat {} along {}", dtype, axis),
              [=](Trial& t) { check_concat(t, dtype, axis, {3, 1, 0, 9}); });
  }
  table.add("concat of 40 pieces",
            [](Trial& t) { check_concat(t, f16, 2, std::vector<int64_t>(40, 3)); });
  table.add("concat between arithmetic", [](Trial& t) {
    t.expect_same(
        [](const auto& x) {
          return concat(std::vector{-slice(x, 1, 32, {}), slice(x, 1, 0, 32)}, -1) * x;
        },
        t.input({5, 64}));
  });
  table.add("concat promotes", [](Trial& t) {
    const Input a = t.input({5}, i8);
    const Input b = t.input({6}, f16);
    t.expect(concat({a.array, b.array}), reference::concat({astype(a.host, f16), b.host}, 0));
  });
  for (const int axis : {0, 1, -1}) {
    table.add(weft::format("stack along {}", axis), [=](Trial& t) {
      const Input a = t.input({5, 3}, f16, View::flipped);
      const Input b = t.input({5, 3}, f16);
      const Tensor first = expand_dims(a.host, axis);
      t.expect(stack({a.array, b.array, a.array}, axis),
               reference::concat({first, expand_dims(b.host, axis), first}, axis));
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
