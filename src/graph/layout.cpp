#include "graph/layout.h"

#include <cstdlib>

namespace weft::graph {
namespace {

/// A layout with as few axes as can be, fastest first.
struct Digits {
  Shape sizes;
  Shape strides;
};

Digits coalesce(const Shape& shape, const Layout& layout) {
  Digits digits;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const int64_t stride = layout.strides[axis];
    if (!digits.sizes.empty() && stride == digits.strides.back() * digits.sizes.back()) {
      digits.sizes.back() *= shape[axis];
    } else {
      digits.sizes.push_back(shape[axis]);
      digits.strides.push_back(stride);
    }
  }
  return digits;
}

/// `position` in the mixed radix `sizes`, each digit taking its sign.
Shape to_digits(int64_t position, const Shape& sizes) {
  Shape digits;
  for (const int64_t size : sizes) {
    digits.push_back(position % size);
    position /= size;
  }
  return digits;
}

int64_t weigh(const Shape& digits, const Shape& strides) {
  int64_t sum = 0;
  for (size_t i = 0; i < digits.size(); ++i) sum += digits[i] * strides[i];
  return sum;
}

/// How to cut an axis whose steps run through a whole digit and into the next.
std::optional<int64_t> split_factor(int64_t size, const Shape& steps, const Shape& sizes) {
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i] == 0) continue;
    const int64_t factor = sizes[i] / std::abs(steps[i]);
    const bool cuts_evenly = sizes[i] % steps[i] == 0 && factor < size && size % factor == 0;
    return cuts_evenly ? std::optional(factor) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Layout dense_layout(const Shape& shape) {
  Layout layout{.strides = shape};
  uint64_t stride = 1;  // It wraps for a shape that is yet to be refused.
  for (size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(shape[axis]);
  }
  return layout;
}

bool is_dense(const Shape& shape, const Layout& layout) {
  const Digits digits = coalesce(shape, layout);
  return digits.sizes.empty() || (digits.sizes.size() == 1 && digits.strides[0] == 1);
}

// Write positions as digits of the inner shape. Each outer axis then adds fixed steps to the
// digits, and so long as no digit can carry, the whole map is linear.
Composition compose(const Shape& outer_shape, const Layout& outer, const Shape& inner_shape,
                    const Layout& inner) {
  const Digits radix = coalesce(inner_shape, inner);
  Shape lowest = to_digits(outer.offset, radix.sizes);
  Shape highest = lowest;
  Layout result{Shape::filled(outer_shape.size(), 0), inner.offset + weigh(lowest, radix.strides)};
  for (size_t axis = 0; axis < outer_shape.size(); ++axis) {
    const int64_t size = outer_shape[axis];
    if (size == 1 || outer.strides[axis] == 0) continue;
    const Shape steps = to_digits(outer.strides[axis], radix.sizes);
    if (const auto factor = split_factor(size, steps, radix.sizes)) {
      return {.split = Split{axis, *factor}};
    }
    result.strides[axis] = weigh(steps, radix.strides);
    for (size_t i = 0; i < steps.size(); ++i) {
      (steps[i] < 0 ? lowest : highest)[i] += steps[i] * (size - 1);
    }
  }
  for (size_t i = 0; i < radix.sizes.size(); ++i) {
    if (lowest[i] < 0 || highest[i] >= radix.sizes[i]) return {};
  }
  return {.layout = result};
}

}  // namespace weft::graph
