#include "graph/layout.h"

#include <doctest/doctest.h>

#include <random>
#include <vector>

namespace weft::graph {
namespace {

std::vector<int64_t> positions(const Shape& shape, const Layout& layout) {
  std::vector<int64_t> all;
  for (int64_t flat = 0; flat < shape.elements(); ++flat) {
    int64_t position = layout.offset;
    int64_t rest = flat;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      position += rest % shape[axis] * layout.strides[axis];
    }
    all.push_back(position);
  }
  return all;
}

struct View {
  Shape shape;
  Layout layout;
};

/// Some shape of `elements`, then sliced, flipped and permuted at random.
View random_view(int64_t elements, std::mt19937& random) {
  View view;
  for (const int64_t factor : {2, 3, 2, 4}) {
    if (elements % factor != 0 || random() % 2 == 0) continue;
    view.shape.push_back(factor);
    elements /= factor;
  }
  view.shape.push_back(elements);
  view.layout = dense_layout(view.shape);
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    int64_t& stride = view.layout.strides[axis];
    if (random() % 4 == 0 && view.shape[axis] > 1) {
      view.layout.offset += stride;
      --view.shape[axis];
    }
    if (random() % 4 == 0) {
      view.layout.offset += stride * (view.shape[axis] - 1);
      stride = -stride;
    }
    const size_t other = random() % (axis + 1);
    std::swap(view.shape[axis], view.shape[other]);
    std::swap(stride, view.layout.strides[other]);
  }
  return view;
}

TEST_CASE("a composed layout picks what the two layouts pick in turn") {
  std::mt19937 random(1);
  int composed = 0;
  int split = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const View inner = random_view(144, random);
    const View outer = random_view(inner.shape.elements(), random);
    const Composition result = compose(outer.shape, outer.layout, inner.shape, inner.layout);
    if (result.split) {
      REQUIRE(outer.shape[result.split->axis] % result.split->factor == 0);
      ++split;
    }
    if (!result.layout) continue;
    ++composed;
    const std::vector<int64_t> through = positions(inner.shape, inner.layout);
    std::vector<int64_t> expected = positions(outer.shape, outer.layout);
    for (int64_t& position : expected) position = through[position];
    REQUIRE(positions(outer.shape, *result.layout) == expected);
  }
  CHECK(composed > 500);
  CHECK(split > 500);
}

TEST_CASE("density ignores axes of one element and the offset") {
  CHECK(is_dense({3, 1, 4}, {{4, 99, 1}, 7}));
  CHECK_FALSE(is_dense({3, 4}, {{1, 3}, 0}));
  CHECK_FALSE(is_dense({3, 4}, {{5, 1}, 0}));
  CHECK_FALSE(is_dense({4}, {{0}, 0}));
}

}  // namespace
}  // namespace weft::graph
