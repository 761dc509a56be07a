// The types and shapes of results, which are known without running anything.

#include <doctest/doctest.h>

#include <array>

#include "ops/internals.h"
#include "weft/ops.h"

namespace weft {
namespace {

Array array(DType dtype, const Shape& shape = {2}) {
  return zeros(shape, dtype, Device::open("cpu"));
}

TEST_CASE("promotion is the documented table") {
  constexpr std::array<std::array<DType, 10>, 10> table{{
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
  for (const auto& row : table) {
    for (size_t column = 0; column < row.size(); ++column) {
      CHECK((array(row[0]) + array(table[0][column])).dtype() == row[column]);
    }
  }
}

TEST_CASE("host numbers are weak") {
  CHECK((array(u8) + 1).dtype() == u8);
  CHECK((2.5 * array(f16)).dtype() == f16);
  CHECK((array(i64) * 2.5).dtype() == f32);
  CHECK((array(boolean) + 1).dtype() == i64);
  CHECK((array(boolean) + true).dtype() == boolean);
  CHECK((array(u8) / 300).dtype() == f32);
  CHECK((array(u8) < 300).dtype() == boolean);
  CHECK(where(array(boolean), 1, 0.5).dtype() == f32);
}

TEST_CASE("slices follow Python at the extremes") {
  const Array x = array(f32, {5});
  CHECK(slice(x, 0, INT64_MIN, INT64_MAX).size() == 5);
  CHECK(slice(x, 0, {}, {}, INT64_MAX).size() == 1);
  CHECK(slice(x, 0, {}, {}, INT64_MIN).size() == 1);
  CHECK(slice(x, 0, 9, -9, -2).size() == 3);
  CHECK(slice(x, 0, 3, 1).size() == 0);
}

TEST_CASE("a large batch shares one large weight") {
  const Array product = matmul(array(f16, {64, 2, 4096}), array(f16, {4096, 14336}));
  CHECK(product.shape() == Shape{64, 2, 14336});
}

TEST_CASE("what changes nothing adds no node") {
  const Array x = array(f32, {2, 3});
  for (const Array& same : {astype(x, f32), reshape(x, {2, -1}), broadcast_to(x, {2, 3}),
                            permute_dims(x, {0, 1}), slice(x, 1, 0, 3), concat({x})}) {
    CHECK(Internals::node(same).get() == Internals::node(x).get());
  }
}

}  // namespace
}  // namespace weft
