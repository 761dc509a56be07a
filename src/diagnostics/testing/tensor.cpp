#include "diagnostics/testing/tensor.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace weft::testing::reference {
namespace {

double round_to_format(double value, int digits, int min_exponent, double largest) {
  if (!std::isfinite(value) || value == 0) return value;
  const double spacing = std::ldexp(1.0, std::max(std::ilogb(value), min_exponent) - digits + 1);
  const double rounded = std::nearbyint(value / spacing) * spacing;
  if (std::abs(rounded) <= largest) return rounded;
  return std::copysign(std::numeric_limits<double>::infinity(), value);
}

Shape row_major_strides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
  return strides;
}

Tensor strided(const Tensor& x, const Shape& shape, const Shape& strides, int64_t position = 0) {
  Tensor out{shape, x.dtype, Numbers(shape.elements())};
  Shape index = Shape::filled(shape.size(), 0);
  for (Number& element : out.elements) {
    element = x.elements.at(position);
    for (size_t axis = shape.size(); axis-- > 0;) {
      position += strides[axis];
      if (++index[axis] < shape[axis]) break;
      position -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return out;
}

int64_t elements_after(const Shape& shape, int axis) { return row_major_strides(shape)[axis]; }

/// Where element `step` of lane `count` lies.
int64_t lane_position(int64_t count, int64_t step, int64_t length, int64_t inner) {
  return (count / inner * length + step) * inner + count % inner;
}

Numbers lane_of(const Tensor& x, int axis, int64_t count) {
  const int64_t inner = elements_after(x.shape, x.axis(axis));
  Numbers lane(x.length(axis));
  for (int64_t step = 0; step < x.length(axis); ++step) {
    lane[step] = x.elements.at(lane_position(count, step, x.length(axis), inner));
  }
  return lane;
}

Number& at_index(Numbers& lane, Number index) {
  const auto position = static_cast<int64_t>(index.value);
  return lane.at(position < 0 ? position + std::ssize(lane) : position);
}

Numbers pick(Numbers lane, Numbers indices) {
  for (Number& index : indices) index = at_index(lane, index);
  return indices;
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& values, int axis,
               Number (*combine)(Number old, Number value, DType dtype)) {
  const Tensor spread = broadcast_to(values, indices.shape);
  return map_lanes(x, axis, x.length(axis), [&](Numbers lane, int64_t count) {
    const Numbers places = lane_of(indices, axis, count);
    const Numbers updates = lane_of(spread, axis, count);
    for (size_t i = 0; i < places.size(); ++i) {
      Number& target = at_index(lane, places[i]);
      target = combine(target, updates[i], x.dtype);
    }
    return lane;
  });
}

bool sorts_before(double a, double b) { return !std::isnan(a) && (std::isnan(b) || a < b); }

}  // namespace

double round_to(double value, DType dtype) {
  switch (dtype) {
    case boolean: return value != 0 ? 1 : 0;
    case u8: return static_cast<uint8_t>(static_cast<int64_t>(value));
    case i8: return static_cast<int8_t>(static_cast<int64_t>(value));
    case u32: return static_cast<uint32_t>(static_cast<int64_t>(value));
    case i32: return static_cast<int32_t>(static_cast<int64_t>(value));
    case i64: return std::trunc(value) + 0.0;
    case f16: return round_to_format(value, 11, -14, 65504);
    case bf16: return round_to_format(value, 8, -126, 0x1.fep127);
    case f32: return round_to_format(value, 24, -126, std::numeric_limits<float>::max());
    default: return value;
  }
}

Tensor tensor(const Shape& shape, DType dtype, const std::vector<double>& values) {
  return tabulate(shape, dtype, [&](int64_t position) { return values.at(position); });
}

Tensor tabulate(const Shape& shape, DType dtype, const std::function<double(int64_t)>& value_at) {
  Tensor out{shape, dtype, Numbers(shape.elements())};
  int64_t position = 0;
  for (Number& element : out.elements) element.value = round_to(value_at(position++), dtype);
  return out;
}

Tensor within(Tensor x, double error) {
  for (Number& element : x.elements) element.error = error;
  return x;
}

Tensor reshape(Tensor x, const Shape& shape) {
  x.shape = shape;
  for (int64_t& size : x.shape) {
    if (size == -1) size = std::ssize(x.elements) / -shape.elements();
  }
  if (x.shape.elements() != std::ssize(x.elements))
    throw std::logic_error("reference: bad reshape");
  return x;
}

Tensor permute_dims(const Tensor& x, const std::vector<int>& axes) {
  const Shape old_strides = row_major_strides(x.shape);
  Shape shape;
  Shape strides;
  for (const int axis : axes) {
    shape.push_back(x.length(axis));
    strides.push_back(old_strides[x.axis(axis)]);
  }
  return strided(x, shape, strides);
}

Tensor swapaxes(const Tensor& x, int first, int second) {
  std::vector<int> axes(x.ndim());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.at(x.axis(first)), axes.at(x.axis(second)));
  return permute_dims(x, axes);
}

Tensor matrix_transpose(const Tensor& x) { return swapaxes(x, -1, -2); }

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape longer = a.size() < b.size() ? b : a;
  const Shape& shorter = a.size() < b.size() ? a : b;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    if (shorter[axis] != 1) longer[axis + longer.size() - shorter.size()] = shorter[axis];
  }
  return longer;
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  const Shape old_strides = row_major_strides(x.shape);
  Shape strides = Shape::filled(shape.size() - x.shape.size(), 0);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    strides.push_back(x.shape[axis] == 1 ? 0 : old_strides[axis]);
  }
  return strided(x, shape, strides);
}

Tensor expand_dims(Tensor x, int axis) {
  x.shape.insert(axis < 0 ? axis + x.ndim() + 1 : axis, 1);
  return x;
}

Tensor squeeze(Tensor x, int axis) {
  x.shape.erase(x.axis(axis));
  return x;
}

Tensor flip(const Tensor& x, int axis) { return slice(x, axis, {}, {}, -1); }

Tensor slice(const Tensor& x, int axis, std::optional<int64_t> start, std::optional<int64_t> stop,
             int64_t step) {
  const int64_t length = x.length(axis);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + length;
  const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + length : *given, lowest, highest) : otherwise;
  };
  const int64_t first = bound(start, step > 0 ? lowest : highest);
  const int64_t end = bound(stop, step > 0 ? highest : lowest);
  int64_t count = 0;
  for (int64_t i = first; step > 0 ? i < end : i > end; i += step) ++count;

  Shape shape = x.shape;
  Shape strides = row_major_strides(shape);
  const int64_t offset = first * strides[x.axis(axis)];
  shape[x.axis(axis)] = count;
  strides[x.axis(axis)] *= step;
  return strided(x, shape, strides, offset);
}

Tensor map_lanes(const Tensor& x, int axis, int64_t length,
                 const std::function<Numbers(Numbers, int64_t)>& change) {
  Tensor out{x.shape, x.dtype, {}};
  out.shape[x.axis(axis)] = length;
  out.elements.resize(out.shape.elements());
  const int64_t inner = elements_after(x.shape, x.axis(axis));
  for (int64_t count = 0; count * length < out.shape.elements(); ++count) {
    const Numbers lane = change(lane_of(x, axis, count), count);
    for (int64_t step = 0; step < length; ++step) {
      out.elements[lane_position(count, step, length, inner)] = lane.at(step);
    }
  }
  return out;
}

Tensor concat(const std::vector<Tensor>& pieces, int axis) {
  int64_t length = 0;
  for (const Tensor& piece : pieces) length += piece.length(axis);
  return map_lanes(pieces[0], axis, length, [&](const Numbers&, int64_t count) {
    Numbers joined;
    for (const Tensor& piece : pieces) {
      const Numbers lane = lane_of(piece, axis, count);
      joined.insert(joined.end(), lane.begin(), lane.end());
    }
    return joined;
  });
}

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  Shape shape = x.shape;
  shape.erase(x.axis(axis));
  for (int i = 0; i < indices.ndim(); ++i) shape.insert(x.axis(axis) + i, indices.shape[i]);
  const auto pick_all = [&](Numbers lane, int64_t) {
    return pick(std::move(lane), indices.elements);
  };
  return reshape(map_lanes(x, axis, indices.shape.elements(), pick_all), shape);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  return map_lanes(x, axis, indices.length(axis), [&](Numbers lane, int64_t count) {
    return pick(std::move(lane), lane_of(indices, axis, count));
  });
}

Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Tensor& values, int axis) {
  return scatter(x, indices, values, axis, [](Number, Number value, DType) { return value; });
}

Tensor add_along_axis(const Tensor& x, const Tensor& indices, const Tensor& values, int axis) {
  return scatter(x, indices, values, axis, [](Number old, Number value, DType dtype) {
    return Number{round_to(old.value + value.value, dtype), old.error + value.error};
  });
}

Tensor update_slice(const Tensor& x, const Tensor& update, int axis, int64_t start) {
  return concat(
      {slice(x, axis, {}, start), update, slice(x, axis, start + update.length(axis), {})}, axis);
}

Tensor argsort(const Tensor& x, int axis, bool descending) {
  Tensor out = map_lanes(x, axis, x.length(axis), [&](const Numbers& lane, int64_t) {
    std::vector<size_t> order(lane.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](size_t a, size_t b) {
      if (descending) std::swap(a, b);
      return sorts_before(lane[a].value, lane[b].value);
    });
    Numbers positions;
    for (const size_t position : order) positions.push_back({static_cast<double>(position)});
    return positions;
  });
  out.dtype = i64;
  return out;
}

Tensor sort(const Tensor& x, int axis, bool descending) {
  return take_along_axis(x, argsort(x, axis, descending), axis);
}

}  // namespace weft::testing::reference
