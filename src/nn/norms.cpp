#include <limits>
#include <numeric>

#include "core/format.h"
#include "nn/precision.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

Axes normalized_axes(std::string_view operation, const Array& x, const Shape& normalized_shape) {
  const size_t count = normalized_shape.size();
  if (count == 0 || ops::joined(ops::leading(x.shape(), count), normalized_shape) != x.shape()) {
    fail<ValueError>("{}: normalized_shape {} must be the last sizes of the input's shape {}.",
                     operation, normalized_shape, x.shape());
  }
  std::vector<int> axes(count);
  std::iota(axes.begin(), axes.end(), -static_cast<int>(count));
  return axes;
}

Array parameter(std::string_view operation, std::string_view role, const Array& values,
                const Shape& normalized_shape, DType dtype) {
  if (values.shape() != normalized_shape) {
    fail<ValueError>("{}: the {} has shape {}, but must have normalized_shape {}.", operation, role,
                     values.shape(), normalized_shape);
  }
  return astype(values, dtype);
}

Array over_root_mean_square(const Array& x, const Axes& axes, double eps) {
  return x * rsqrt(mean(square(x), axes, true) + eps);
}

}  // namespace

Array layer_norm(const Array& x, const Shape& normalized_shape, const Array& weight,
                 const Array& bias, double eps) {
  const Axes axes = normalized_axes("layer_norm", x, normalized_shape);
  const Array wide = widen(x);
  Array y = over_root_mean_square(wide - mean(wide, axes, true), axes, eps);
  if (weight.defined())
    y = y * parameter("layer_norm", "weight", weight, normalized_shape, y.dtype());
  if (bias.defined()) y = y + parameter("layer_norm", "bias", bias, normalized_shape, y.dtype());
  return narrow_like(x, y);
}

Array rms_norm(const Array& x, const Shape& normalized_shape, const Array& weight,
               std::optional<double> eps) {
  const Axes axes = normalized_axes("rms_norm", x, normalized_shape);
  const double machine_eps = x.dtype() == f64 ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon();
  Array y = over_root_mean_square(widen(x), axes, eps.value_or(machine_eps));
  if (weight.defined())
    y = y * parameter("rms_norm", "weight", weight, normalized_shape, y.dtype());
  return narrow_like(x, y);
}

}  // namespace weft::nn
