#include "nn/pooled.h"

#include <limits>

#include "core/format.h"
#include "core/integer_range.h"
#include "nn/axes.h"
#include "nn/precision.h"
#include "ops/nodes.h"

namespace weft::nn {
namespace {

Scalar lowest(DType dtype) {
  if (is_floating(dtype)) return -std::numeric_limits<double>::infinity();
  return dtype == boolean ? 0 : integer_range(dtype).lowest;
}

}  // namespace

Shape pooled_lengths(std::string_view operation, const Array& x, size_t axes) {
  const Shape& shape = x.shape();
  if (shape.size() != axes + 1 && shape.size() != axes + 2) {
    fail<ValueError>("{}: the input has shape {}. It must have {} axes, or {} without the batch.",
                     operation, shape, axes + 2, axes + 1);
  }
  const Shape lengths(std::span(shape.end() - axes, axes));
  if (lengths.elements() == 0) {
    fail<ValueError>(
        "{}: the input of shape {} has an empty spatial axis. Each needs a size of 1 or more.",
        operation, shape);
  }
  return lengths;
}

void check_result_size(std::string_view operation, const Array& x, const Shape& lengths) {
  const Shape shape = ops::joined(ops::leading(x.shape(), lengths.size()), lengths);
  ops::constant(operation, 0, shape, x.dtype(), x.device());
}

Array window_sums(const Array& x, size_t axes, const CutWindows& cut) {
  return sum(widen(cut(x, std::nullopt)), last_axes(axes));
}

Array window_maxima(const Array& x, size_t axes, const CutWindows& cut) {
  return max(cut(x, lowest(x.dtype())), last_axes(axes));
}

Maxima window_maxima_with_indices(std::string_view operation, const Array& x, size_t axes,
                                  const CutWindows& cut) {
  constexpr int32_t nowhere = INT32_MAX;
  const Array exact = cut(x, lowest(x.dtype()));
  // Fused steps may skip the rounding to 16 bits, so the comparison must not depend on it.
  const Array values = is_floating(x.dtype()) ? widen(exact) : exact;
  const Array places =
      cut(ops::iota(operation, pooled_lengths(operation, x, axes), x.device()), nowhere);
  const Array largest = max(values, last_axes(axes), true);
  // With the places of NaNs negated, one minimum finds either.
  const Array ranks = where(isnan(values), -places, where(values == largest, places, nowhere));
  const Array found = abs(min(ranks, last_axes(axes)));
  return {max(exact, last_axes(axes)), astype(where(found == nowhere, -1, found), i64)};
}

}  // namespace weft::nn
