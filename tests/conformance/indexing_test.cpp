// Gathering, scattering and slices at run-time positions.

#include "conformance/suite.h"

namespace weft::testing {
namespace {

/// Indices into an axis of `length`. They repeat, and are negative too where the type allows.
Input indices_into(Trial& t, int64_t length, const Shape& shape, DType dtype = i64) {
  const auto count = static_cast<double>(length);
  return t.input(shape, dtype, {dtype == u8 || dtype == u32 ? 0 : -count, count - 1});
}

Shape with_length(Shape shape, int axis, int64_t length) {
  shape[axis] = length;
  return shape;
}

Array number_array(Trial& t, int64_t value, DType dtype = i32) {
  return t.upload(tensor({}, dtype, {static_cast<double>(value)})).array;
}

void add_gathers_and_scatters(Table& table, DType dtype, int axis, DType index_type, View view) {
  const Shape shape{5, 9, 7};
  const std::string variant = weft::format("{} along {} by {}", dtype, axis, index_type);
  table.add("take " + variant, [=](Trial& t) {
    const Input x = t.input(shape, dtype, view);
    const Input indices = indices_into(t, shape[axis], {3, 5}, index_type);
    t.expect(take(x.array, indices.array, axis), take(x.host, indices.host, axis));
  });
  table.add("take_along_axis " + variant, [=](Trial& t) {
    const Input x = t.input(shape, dtype, view);
    const Input indices = indices_into(t, shape[axis], with_length(shape, axis, 11), index_type);
    t.expect(take_along_axis(x.array, indices.array, axis),
             take_along_axis(x.host, indices.host, axis));
  });
  table.add("put_along_axis " + variant, [=](Trial& t) {
    const Input x = t.input(shape, dtype, view);
    const Input indices = indices_into(t, shape[axis], with_length(shape, axis, 6), index_type);
    const Input values = t.input(indices.host.shape, dtype);
    t.expect(put_along_axis(x.array, indices.array, values.array, axis),
             put_along_axis(x.host, indices.host, values.host, axis));
    t.expect(x.array, x.host, "the old array");
  });
}

void check_add_along_axis(Trial& t, DType dtype, const Shape& shape, int axis, int64_t updates) {
  const Input x = t.input(shape, dtype, {0, 9, true});
  const Input indices = indices_into(t, shape[axis], with_length(shape, axis, updates), i32);
  const Input values = t.input(indices.host.shape, dtype, {1, 9, true});
  t.expect(add_along_axis(x.array, indices.array, values.array, axis),
           add_along_axis(x.host, indices.host, values.host, axis));
}

TEST_CASE("gather and scatter") {
  Table table;
  for (size_t i = 0; i < all_types.size(); ++i) {
    add_gathers_and_scatters(table, all_types[i], static_cast<int>(i % 3), integer_types[i % 5],
                             all_views[i % 6]);
  }
  for (const DType dtype : {u8, i32, i64, f16, f32, f64}) {
    table.add(weft::format("add_along_axis {}", dtype), [=](Trial& t) {
      check_add_along_axis(t, dtype, {5, 7}, itemsize(dtype) / 4 % 2, 13);
    });
  }
  table.add("add_along_axis, 3000 into 7",
            [](Trial& t) { check_add_along_axis(t, f32, {7}, 0, 3000); });
  table.add("put_along_axis of a host number", [](Trial& t) {
    const Input x = t.input({3, 2001});
    const Input indices = indices_into(t, 2001, {3, 1500});
    t.expect(put_along_axis(x.array, indices.array, -inf),
             put_along_axis(x.host, indices.host, tensor({}, f32, {-inf}), -1));
  });
  for (const int64_t width : {33, 128}) {
    table.add(weft::format("embedding of width {}, plus positions", width), [=](Trial& t) {
      const Input tokens = t.input({2, 9}, i32, {0, 300});
      const Input weight = t.input({301, width}, f16);
      const Input positions = t.input({9, width}, f16);
      t.expect(nn::embedding(tokens.array, weight.array) + positions.array,
               embedding(tokens.host, weight.host) + positions.host);
    });
  }
  table.add("take of computed values by computed indices", [](Trial& t) {
    const Input values = t.input({19, 6});
    const Input indices = t.input({25}, i32, {0, 8});
    t.expect_same(
        [](const auto& x, const auto& i) { return take(take(exp(x), i * 2 + 1, 0), i, 0); }, values,
        indices);
  });
  table.run();
}

TEST_CASE("slices at run-time positions") {
  Table table;
  for (const DType dtype : {boolean, i8, f16, f32, i64}) {
    for (const int axis : {1, 2}) {
      table.add(weft::format("dynamic_slice and update_slice {} along {}", dtype, axis),
                [=](Trial& t) {
                  const Shape shape{3, 13, axis == 1 ? 16 : 13};
                  const Input x = t.input(shape, dtype);
                  const Input update = t.input(with_length(shape, axis, 3), dtype);
                  for (const int64_t start : {0, 5, 10}) {
                    const Operand position =
                        start == 5 ? Operand(number_array(t, start)) : Operand(start);
                    t.expect(dynamic_slice(x.array, axis, position, 3),
                             slice(x.host, axis, start, start + 3));
                    t.expect(update_slice(x.array, update.array, axis, position),
                             update_slice(x.host, update.host, axis, start));
                  }
                });
    }
  }
  table.run();
}

struct Access {
  std::string name;
  Array (*function)(const Array& x, const Array& index);
};

const std::vector<Access> accesses{
    {"take", [](const Array& x, const Array& i) { return take(x, i); }},
    {"take under a sum", [](const Array& x, const Array& i) { return sum(take(x, i)); }},
    {"take_along_axis", [](const Array& x, const Array& i) { return take_along_axis(x, i); }},
    {"put_along_axis", [](const Array& x, const Array& i) { return put_along_axis(x, i, 1); }},
    {"add_along_axis", [](const Array& x, const Array& i) { return add_along_axis(x, i, 1); }},
    {"embedding",
     [](const Array& x, const Array& i) { return nn::embedding(i, expand_dims(x, 1)); }},
    {"dynamic_slice", [](const Array& x, const Array& i) { return dynamic_slice(x, 0, i, 1); }},
    {"update_slice",
     [](const Array& x, const Array& i) { return update_slice(x, slice(x, 0, 0, 1), 0, i); }},
};

TEST_CASE("indices out of range") {
  Table table;
  for (const Access& row : accesses) {
    table.add(row.name + " out of range", [=](Trial& t) {
      const Input x = t.input({10});
      // The last would be in range if it were cut to 32 bits.
      for (const double index : {10.0, -11.0, 2e9, 0x1p32 + 1}) {
        const Array result = row.function(x.array, t.upload(vector_of(i64, {index})).array);
        t.expect_error<IndexError>(weft::format("index {}", index),
                                   [&] { result.to_vector<float>(); });
        t.expect_now(-x.array, -x.host, "the next result");
      }
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
