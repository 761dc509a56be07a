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
