#include "core/format.h"
#include "ops/nodes.h"

namespace weft {
namespace {

const Shape& first_shape(std::string_view operation, const std::vector<Array>& arrays) {
  if (arrays.empty()) fail<ValueError>("{}: there are no arrays. Give at least one.", operation);
  return arrays.front().shape();
}

Array join(std::string_view operation, const std::vector<Array>& arrays, size_t axis) {
  DType dtype = arrays.front().dtype();
  int64_t length = 0;
  for (const Array& array : arrays) {
    dtype = result_type(dtype, array.dtype());
    length += array.shape()[axis];
  }
  std::vector<Array> pieces;
  for (const Array& array : arrays) {
    if (array.size() > 0) pieces.push_back(ops::convert(operation, array, dtype));
  }
  const Shape shape = ops::resized(arrays.front().shape(), axis, length);
  if (pieces.empty()) return ops::constant(operation, 0, shape, dtype, arrays.front().device());
  if (pieces.size() == 1) return pieces.front();
  return ops::make(operation, graph::Concat{static_cast<int>(axis)}, shape, dtype, pieces);
}

}  // namespace

Array concat(const std::vector<Array>& arrays, int axis) {
  const Shape& first = first_shape("concat", arrays);
  const size_t joined = ops::check_axis("concat", axis, first);
  for (const Array& array : arrays) {
    const Shape& shape = array.shape();
    if (shape.size() != first.size() || ops::resized(shape, joined, first[joined]) != first) {
      fail<ValueError>("concat: shapes {} and {} may differ only along axis {}.", first, shape,
                       joined);
    }
  }
  return join("concat", arrays, joined);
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
  return join("stack", layers, inserted);
}

}  // namespace weft
