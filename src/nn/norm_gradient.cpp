#include "nn/norm_gradient.h"

#include "nn/precision.h"

namespace weft::nn {
namespace {

class NormBackward {
 public:
  NormBackward(const ops::Backward& pass, const NormGroups& groups, const Shape& spread, double eps)
      : pass_(pass), x_(pass.inputs[0]), groups_(groups), spread_(spread), eps_(eps) {}

  Array of_input() const {
    Array g = widen(pass_.gradient());
    if (const Array& weight = pass_.inputs[1]; weight.defined()) {
      g = g * reshape(astype(weight, g.dtype()), spread_);
    }
    g = reshape(g, groups_.shape);
    const Measured own = measure();
    const Array unit = own.normalized(grouped());
    Array rest = g - unit * average(g * unit);
    if (groups_.is_centred) rest = rest - average(g);
    return reshape(rest * own.scale, x_.shape());
  }

  Array of_weight() const {
    const Array unit = reshape(measure().normalized(grouped()), x_.shape());
    return as_parameter(1, widen(pass_.gradient()) * unit);
  }

  Array of_bias() const { return as_parameter(2, widen(pass_.gradient())); }

 private:
  struct Measured {
    Array centre;  ///< Undefined for none.
    Array scale;

    Array centred(const Array& x) const { return centre.defined() ? x - centre : x; }
    Array normalized(const Array& x) const { return centred(x) * scale; }
  };

  /// New nodes each time: those that two kernels shared would have to be stored.
  Array grouped() const { return widen(reshape(x_, groups_.shape)); }

  Measured measure() const {
    Measured result;
    if (groups_.is_centred) result.centre = average(grouped());
    result.scale = rsqrt(average(square(result.centred(grouped()))) + eps_);
    return result;
  }

  Array average(const Array& values) const { return mean(values, groups_.axes, true); }

  Array as_parameter(size_t input, const Array& terms) const {
    return reshape(ops::unbroadcast(terms, spread_), pass_.inputs[input].shape());
  }

  const ops::Backward& pass_;
  const Array& x_;
  const NormGroups& groups_;
  const Shape& spread_;
  double eps_;
};

}  // namespace

ops::GradientRule norm_rule(NormGroups groups, const Shape& spread, double eps) {
  return [groups = std::move(groups), spread, eps](const ops::Backward& pass) {
    const NormBackward backward(pass, groups, spread, eps);
    return std::vector{pass.wanted[0] ? backward.of_input() : Array(),
                       pass.wanted[1] ? backward.of_weight() : Array(),
                       pass.wanted[2] ? backward.of_bias() : Array()};
  };
}

}  // namespace weft::nn
