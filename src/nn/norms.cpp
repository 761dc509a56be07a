#include <limits>

#include "core/format.h"
#include "nn/axes.h"
#include "nn/norm_gradient.h"
#include "nn/p_norm.h"
#include "nn/precision.h"
#include "ops/lost_device.h"
#include "ops/nodes.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

/// The steps that the norms share, for one input. They compute in its working type.
class Norm {
 public:
  /// A norm whose parameters have `normalized_shape`, and lie along the last axes.
  static Norm of_rows(std::string_view operation, const Array& x, const Shape& normalized_shape,
                      double eps) {
    const size_t count = normalized_shape.size();
    if (count == 0 || ops::joined(ops::leading(x.shape(), count), normalized_shape) != x.shape()) {
      fail<ValueError>("{}: normalized_shape {} must be the last sizes of the input's shape {}.",
                       operation, normalized_shape, x.shape());
    }
    return {operation, x, normalized_shape, normalized_shape, eps};
  }

  /// A norm with a parameter for each channel.
  static Norm of_channels(std::string_view operation, const Array& x, double eps) {
    if (x.ndim() < 2) {
      fail<ValueError>("{}: the input has shape {}. It must be (batch, channels, ...).", operation,
                       x.shape());
    }
    const Shape column = line_shape(x.shape().size() - 1, 0, x.shape(1));
    return {operation, x, {x.shape(1)}, column, eps};
  }

  /// `values`, checked, and ready to broadcast against the input.
  Array parameter(std::string_view role, const Array& values) const {
    if (!values.defined()) fail<ValueError>("{}: {} is missing.", operation_, role);
    if (values.shape() != parameter_shape_) {
      fail<ValueError>("{}: the {} has shape {}, but must have shape {} for an input of shape {}.",
                       operation_, role, values.shape(), parameter_shape_, x_.shape());
    }
    if (values.device() != x_.device()) {
      fail<ValueError>(
          "{}: the input and the {} are on different devices, {} and {}. Move one with to().",
          operation_, role, ops::id_unless_lost(x_.device()), ops::id_unless_lost(values.device()));
    }
    return ops::reshaped(operation_, astype(values, ops::working_type(x_.dtype())), spread_);
  }

  Array divide_by_root(const Array& y, const Array& variance) const {
    return y * rsqrt(variance + eps_);
  }

  /// Scales and shifts the normalised values, and gives them the input's type.
  Array finish(Array y, const Array& weight, const Array& bias) const {
    if (weight.defined()) y = y * parameter("weight", weight);
    if (bias.defined()) y = y + parameter("bias", bias);
    return narrow_like(x_, y);
  }

  /// The same, where `y` was normalised by the statistics of the input's own `groups`.
  Array finish(const Array& y, const NormGroups& groups, const Array& weight,
               const Array& bias) const {
    Array result = finish(y, weight, bias);
    if (!ops::needs_gradient({x_, weight, bias})) return result;
    return ops::with_gradient(operation_, {x_, weight, bias}, result,
                              norm_rule(groups, spread_, eps_));
  }

 private:
  Norm(std::string_view operation, Array x, const Shape& parameter_shape, const Shape& spread,
       double eps)
      : operation_(operation),
        x_(std::move(x)),
        parameter_shape_(parameter_shape),
        spread_(spread),
        eps_(eps) {
    if (!(eps >= 0)) fail<ValueError>("{}: eps is {}. Give 0 or more.", operation, eps);
  }

  std::string_view operation_;
  Array x_;
  Shape parameter_shape_;
  Shape spread_;  ///< The shape in which a parameter broadcasts.
  double eps_;
};

/// The variance is of the centred values, so a large mean does not cancel it.
struct Moments {
  Moments(const Array& x, const Axes& axes) {
    const Array wide = widen(x);
    average = mean(wide, axes, true);
    centred = wide - average;
    variance = mean(square(centred), axes, true);
  }

  Array average;
  Array centred;
  Array variance;
};

Array standardized(const Norm& norm, const Array& x, const Axes& axes) {
  const Moments moments(x, axes);
  return norm.divide_by_root(moments.centred, moments.variance);
}

struct Training {
  Array running_mean;
  Array running_var;
  Array weight;
  Array bias;
  Operand momentum;
  double eps;
};

/// Normalises `x` along the axes after its channels and, with `across_batch`, along its first.
NormStep train(std::string_view operation, const Array& x, bool across_batch, const Training& in) {
  const Norm norm = Norm::of_channels(operation, x, in.eps);
  std::vector<int> axes = last_axes(x.shape().size() - 2);
  if (across_batch) axes.push_back(0);
  double count = 1;
  for (const int axis : axes) count *= static_cast<double>(x.shape(axis));
  if (count == 1) {
    fail<ValueError>(
        "{}: an input of shape {} gives each channel 1 value, which has no variance. Give more, or "
        "evaluate with running statistics.",
        operation, x.shape());
  }

  const Moments moments(x, axes);
  const Array output = norm.finish(norm.divide_by_root(moments.centred, moments.variance),
                                   {x.shape(), axes}, in.weight, in.bias);
  if (!in.running_mean.defined() && !in.running_var.defined()) return {output, {}, {}};

  const auto moved = [&](std::string_view role, const Array& running, const Array& measured) {
    const Array checked = norm.parameter(role, running);
    // Were the result a view, a compiled function that reads it next would be traced again.
    const Array old = reshape(checked, running.shape());
    if (x.size() == 0) return running;
    const Array batch = reshape(mean(measured, 0), running.shape());
    return narrow_like(running, old + (batch - old) * in.momentum);
  };
  return {output, moved("running_mean", in.running_mean, moments.average),
          moved("running_var", in.running_var, moments.variance * (count / (count - 1)))};
}

}  // namespace

Array normalize(const Array& x, double p, const Axes& dim, double eps) {
  ops::check_axes("normalize", dim, x.shape());
  return narrow_like(x, widen(x) / maximum(p_norm(x, p, dim), eps));
}

Array layer_norm(const Array& x, const Shape& normalized_shape, const Array& weight,
                 const Array& bias, double eps) {
  const Norm norm = Norm::of_rows("layer_norm", x, normalized_shape, eps);
  const Axes axes = last_axes(normalized_shape.size());
  return norm.finish(standardized(norm, x, axes), {x.shape(), axes}, weight, bias);
}

Array rms_norm(const Array& x, const Shape& normalized_shape, const Array& weight,
               std::optional<double> eps) {
  const double machine_eps = x.dtype() == f64 ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon();
  const Norm norm = Norm::of_rows("rms_norm", x, normalized_shape, eps.value_or(machine_eps));
  const Array wide = widen(x);
  const NormGroups rows{x.shape(), last_axes(normalized_shape.size()), false};
  const Array mean_square = mean(square(wide), rows.axes, true);
  return norm.finish(norm.divide_by_root(wide, mean_square), rows, weight, {});
}

Array group_norm(const Array& x, int64_t num_groups, const Array& weight, const Array& bias,
                 double eps) {
  const Norm norm = Norm::of_channels("group_norm", x, eps);
  if (num_groups < 1 || x.shape(1) % num_groups != 0) {
    fail<ValueError>("group_norm: num_groups {} must divide the {} channels of shape {}.",
                     num_groups, x.shape(1), x.shape());
  }
  Shape grouped = ops::resized(x.shape(), 1, x.shape(1) / num_groups);
  grouped.insert(1, num_groups);
  const NormGroups groups{grouped, last_axes(grouped.size() - 2)};
  const Array y = standardized(norm, reshape(x, grouped), groups.axes);
  return norm.finish(reshape(y, x.shape()), groups, weight, bias);
}

Array batch_norm(const Array& x, const Array& running_mean, const Array& running_var,
                 const Array& weight, const Array& bias, double eps) {
  const Norm norm = Norm::of_channels("batch_norm", x, eps);
  const Array centred = widen(x) - norm.parameter("running_mean", running_mean);
  return norm.finish(norm.divide_by_root(centred, norm.parameter("running_var", running_var)),
                     weight, bias);
}

Array instance_norm(const Array& x, const Array& weight, const Array& bias, double eps) {
  return instance_norm_training(x, {}, {}, weight, bias, 0, eps).output;
}

NormStep batch_norm_training(const Array& x, const Array& running_mean, const Array& running_var,
                             const Array& weight, const Array& bias, const Operand& momentum,
                             double eps) {
  return train("batch_norm", x, true, {running_mean, running_var, weight, bias, momentum, eps});
}

NormStep instance_norm_training(const Array& x, const Array& running_mean, const Array& running_var,
                                const Array& weight, const Array& bias, const Operand& momentum,
                                double eps) {
  return train("instance_norm", x, false, {running_mean, running_var, weight, bias, momentum, eps});
}

}  // namespace weft::nn
