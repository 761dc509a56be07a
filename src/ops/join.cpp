// Joining arrays, and cutting them apart.

#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/picking.h"

namespace weft {
namespace {

const Shape& first_shape(std::string_view operation, const std::vector<Array>& arrays) {
  if (arrays.empty()) fail<ValueError>("{}: there are no arrays. Give at least one.", operation);
  return arrays.front().shape();
}

Array join_along(std::string_view operation, const std::vector<Array>& arrays, size_t axis) {
  DType dtype = arrays.front().dtype();
  int64_t length = 0;
  for (const Array& array : arrays) {
    ops::check_same_device(operation, arrays.front(), array);
    dtype = result_type(dtype, array.dtype());
    length += std::min(array.shape()[axis], INT64_MAX - length);
  }
  std::vector<Array> pieces;
  for (const Array& array : arrays) {
    if (array.size() > 0) pieces.push_back(ops::convert(operation, array, dtype));
  }
  const Shape shape = ops::resized(arrays.front().shape(), axis, length);
  if (pieces.empty()) return ops::constant(operation, 0, shape, dtype, arrays.front().device());
  if (pieces.size() == 1) return ops::unshared(operation, pieces.front());
  return ops::make(operation, graph::Concat{static_cast<int>(axis)}, shape, dtype, pieces);
}

/// Each piece takes host memory, even if the array is empty or broadcast and takes none.
void check_piece_count(std::string_view operation, int64_t count) {
  constexpr int64_t most = int64_t{1} << 22;
  if (count <= most) return;
  fail<ValueError>("{}: {} pieces are more than {}. Reshape or slice the array instead.", operation,
                   count, most);
}

}  // namespace

Array concat(const std::vector<Array>& arrays, std::optional<int> axis) {
  if (!axis) {
    std::vector<Array> flat = arrays;
    for (Array& array : flat) array = ops::flattened("concat", array);
    return concat(flat);
  }
  const Shape& first = first_shape("concat", arrays);
  const size_t joined = ops::check_axis("concat", *axis, first);
  for (const Array& array : arrays) {
    const Shape& shape = array.shape();
    if (shape.size() != first.size() || ops::resized(shape, joined, first[joined]) != first) {
      fail<ValueError>("concat: shapes {} and {} may differ only along axis {}.", first, shape,
                       joined);
    }
  }
  return join_along("concat", arrays, joined);
}

Array stack(const std::vector<Array>& arrays, int axis) {
  const Shape& first = first_shape("stack", arrays);
  const size_t inserted = ops::check_new_axis("stack", axis, first);
  std::vector<Array> layers;
  for (const Array& array : arrays) {
    if (array.shape() != first) {
      fail<ValueError>(
          "stack: shapes {} and {} differ. To join along an axis that exists, use concat.", first,
          array.shape());
    }
    layers.push_back(expand_dims(array, axis));
  }
  return join_along("stack", layers, inserted);
}

std::vector<Array> unstack(const Array& x, int axis) {
  const int64_t count = x.shape()[ops::check_axis("unstack", axis, x.shape())];
  check_piece_count("unstack", count);
  std::vector<Array> entries;
  entries.reserve(count);
  for (int64_t i = 0; i < count; ++i) entries.push_back(squeeze(slice(x, axis, i, i + 1), axis));
  return entries;
}

std::vector<Array> split(const Array& x, int64_t sections, int axis) {
  const int64_t size = x.shape()[ops::check_axis("split", axis, x.shape())];
  if (sections <= 0 || size % sections != 0) {
    fail<ValueError>(
        "split: axis {} of shape {} does not divide into {} equal sections. List the positions to "
        "cut at instead.",
        axis, x.shape(), sections);
  }
  check_piece_count("split", sections);
  std::vector<int64_t> cuts;
  for (int64_t i = 1; i < sections; ++i) cuts.push_back(i * (size / sections));
  return split_at(x, cuts, axis);
}

std::vector<Array> split_at(const Array& x, const std::vector<int64_t>& cuts, int axis) {
  ops::check_axis("split", axis, x.shape());
  std::vector<Array> pieces;
  pieces.reserve(cuts.size() + 1);
  int64_t start = 0;
  for (const int64_t cut : cuts) pieces.push_back(slice(x, axis, std::exchange(start, cut), cut));
  pieces.push_back(slice(x, axis, start, std::nullopt));
  return pieces;
}

}  // namespace weft
