#pragma once

#include "ops/gradient.h"
#include "weft/ops/operand.h"

namespace weft::nn {

/// Which values a norm takes together.
struct NormGroups {
  Shape shape;  ///< The input is viewed as this.
  Axes axes;    ///< Of that view.
  bool is_centred = true;
};

/// The rule for the inputs (x, weight, bias), whose parameters broadcast in the shape `spread`. It
/// measures `x` again, so the forward pass stays one kernel, and keeps nothing but `x`.
ops::GradientRule norm_rule(NormGroups groups, const Shape& spread, double eps);

}  // namespace weft::nn
