// Arrays that follow from coordinates: even steps, grids and triangles.

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/format.h"
#include "ops/nodes.h"
#include "ops/picking.h"

namespace weft {
namespace {

/// The diagonals of a matrix, numbered by column less row.
class Diagonals {
 public:
  Diagonals(std::string_view operation, const Shape& shape, const Device& device) {
    if (shape.size() < 2) {
      fail<ValueError>("{}: shape {} holds no matrix. Give at least two axes.", operation, shape);
    }
    const auto coordinate = [&](size_t axis) {
      return ops::along_axis(operation, ops::iota(operation, {shape[axis]}, device), shape, axis);
    };
    numbers_ = coordinate(shape.size() - 1) - coordinate(shape.size() - 2);
  }

  Array on(int64_t k) const { return numbers_ == as_i32(k); }
  Array up_to(int64_t k) const { return numbers_ <= as_i32(k); }
  Array from(int64_t k) const { return numbers_ >= as_i32(k); }

 private:
  /// No matrix reaches the ends of i32.
  static int64_t as_i32(int64_t k) { return std::clamp<int64_t>(k, INT32_MIN, INT32_MAX); }

  Array numbers_;
};

}  // namespace

Array eye(int64_t rows, std::optional<int64_t> columns, int64_t k, DType dtype,
          const Device& device) {
  const Array blank = ops::constant("eye", 0, {rows, columns.value_or(rows)}, dtype, device);
  return where(Diagonals("eye", blank.shape(), device).on(k), true, blank);
}

Array tril(const Array& x, int64_t k) {
  return where(Diagonals("tril", x.shape(), x.device()).up_to(k), x, false);
}

Array triu(const Array& x, int64_t k) {
  return where(Diagonals("triu", x.shape(), x.device()).from(k), x, false);
}

// The numbers are made on the host, in f64, which the device may lack: in f32 the steps would
// miss zero and whole numbers.
Array linspace(double start, double stop, int64_t count, bool endpoint, DType dtype,
               const Device& device) {
  const Array blank = ops::constant("linspace", 0, {count}, dtype, device);
  const int64_t steps = std::max<int64_t>(endpoint ? count - 1 : count, 1);
  const double step = (stop - start) / static_cast<double>(steps);
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<double>(i) * step;
  for (double& value : values) value += start;
  if (endpoint && count > 1) values.back() = stop;
  if (is_integer(dtype)) {
    for (double& value : values) value = std::floor(value);
  }
  std::vector<std::byte> bytes(blank.nbytes());
  convert_elements(std::as_bytes(std::span(values)), f64, bytes.data(), dtype);
  return from_bytes(bytes, blank.shape(), dtype, device);
}

std::vector<Array> meshgrid(const std::vector<Array>& arrays, std::string_view indexing) {
  if (indexing != "xy" && indexing != "ij") {
    fail<ValueError>("meshgrid: unknown indexing '{}'. Use 'xy' or 'ij'.", indexing);
  }
  const bool swaps = indexing == "xy" && arrays.size() > 1;
  const auto partner = [&](size_t i) { return swaps && i < 2 ? 1 - i : i; };
  Shape shape;
  for (size_t axis = 0; axis < arrays.size(); ++axis) shape.push_back(arrays[partner(axis)].size());
  std::vector<Array> grids;
  grids.reserve(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    grids.push_back(
        ops::along_axis("meshgrid", ops::unshared("meshgrid", arrays[i]), shape, partner(i)));
  }
  return grids;
}

}  // namespace weft
