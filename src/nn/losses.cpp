#include "weft/nn/losses.h"

#include "core/format.h"
#include "nn/axes.h"
#include "nn/dropout.h"
#include "nn/precision.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "weft/autograd.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

/// `count` is what the mean divides by.
Array reduced(std::string_view operation, const Array& losses, std::string_view reduction,
              const Operand& count) {
  if (reduction == "none") return losses;
  if (reduction == "sum") return sum(losses);
  if (reduction == "mean") return sum(losses) / count;
  fail<ValueError>(R"({}: reduction is "{}". Give "mean", "sum" or "none".)", operation, reduction);
}

Array reduced(std::string_view operation, const Array& losses, std::string_view reduction) {
  return reduced(operation, losses, reduction, losses.size());
}

/// `target` in the working type of `x`, whose shape it must have.
Array matching(std::string_view operation, const Array& x, const Array& target) {
  if (x.shape() != target.shape()) {
    fail<ValueError>(
        "{}: the input has shape {} and the target {}. Reshape or broadcast one to match.",
        operation, x.shape(), target.shape());
  }
  return ops::convert(operation, target, ops::working_type(x.dtype()));
}

Array weighted(std::string_view operation, const Array& losses, const Array& weight) {
  if (!weight.defined()) return losses;
  return losses * ops::conform(operation, weight, losses.shape(), losses.dtype(), losses.device());
}

/// Scores with an axis of classes, and the weights of those.
class Classes {
 public:
  Classes(std::string_view operation, const Array& scores, const Array& weight)
      : operation_(operation), shape_(scores.shape()), axis_(scores.ndim() > 1 ? 1 : 0) {
    if (scores.ndim() == 0 || !is_floating(scores.dtype()) || count() == 0) {
      fail<ValueError>(
          "{}: the input is {} of shape {}. It must be floats of shape (batch, classes, ...).",
          operation, scores.dtype(), shape_);
    }
    if (!weight.defined()) return;
    if (weight.shape() != Shape{count()}) {
      fail<ValueError>("{}: the weight has shape {}. It must be ({},), one for each class.",
                       operation, weight.shape(), count());
    }
    weight_ = astype(weight, ops::working_type(scores.dtype()));
  }

  int axis() const { return axis_; }
  int64_t count() const { return shape_[axis_]; }

  /// The sum over the classes of `terms`, weighted.
  Array total(const Array& terms) const {
    if (!weight_.defined()) return sum(terms, axis_);
    return sum(terms * ops::along_axis(operation_, weight_, shape_, axis_), axis_);
  }

  struct Labels {
    Array classes;  ///< 0 where it is ignored.
    Array counts;   ///< False there.
    Array weights;
  };

  Labels labels(const Array& target, int64_t ignore_index, DType dtype) const {
    Shape wanted = shape_;
    wanted.erase(axis_);
    if (!is_integer(target.dtype()) || target.shape() != wanted) {
      fail<ValueError>(
          "{}: the target is {} of shape {}. For an input of shape {}, give class numbers of shape "
          "{}.",
          operation_, target.dtype(), target.shape(), shape_, wanted);
    }
    const Array counts = target != ignore_index;
    // Looking the labels up among the classes has the device check their range.
    const Array all = ops::iota(operation_, {count()}, target.device());
    const Array classes = ops::take(operation_, all, where(counts, target, 0), 0, false);
    const Array weights =
        weight_.defined() ? where(counts, take(weight_, classes), 0) : astype(counts, dtype);
    return {classes, counts, weights};
  }

  Array pick(const Array& scores, const Array& classes) const {
    return widen(ops::gather(operation_, scores, expand_dims(classes, axis_), axis_));
  }

 private:
  std::string_view operation_;
  Shape shape_;
  int axis_;
  Array weight_;
};

/// Minus the log-softmax of the chosen classes. Neither it nor its gradient stores the softmax.
Array surprise(const Classes& all, const Array& logits, const Array& classes) {
  const int axis = all.axis();
  const Array largest = stop_gradient(max(widen(logits), axis, true));
  const Array log_total = log(sum(exp(widen(logits) - largest), axis, true));
  const auto rule = [axis](const ops::Backward& pass) {
    const Array& x = pass.inputs[0];
    const Array places =
        ops::iota("cross_entropy", line_shape(x.shape().size(), axis, x.shape(axis)), x.device());
    const Array probabilities = exp(widen(x) - pass.saved[0] - pass.saved[1]);
    const Array is_chosen = places == expand_dims(pass.saved[2], axis);
    return std::vector{(probabilities - is_chosen) * expand_dims(pass.gradient(), axis)};
  };
  const Array result = squeeze(log_total - (all.pick(logits, classes) - largest), axis);
  return ops::with_gradient("cross_entropy", {logits}, result, rule, {largest, log_total, classes});
}

}  // namespace

Array cross_entropy(const Array& logits, const Array& target, const CrossEntropyOptions& options) {
  constexpr std::string_view operation = "cross_entropy";
  const double smoothing = options.label_smoothing;
  check_probability(operation, "label_smoothing", smoothing);
  const Classes all(operation, logits, options.weight);
  const double evenly = smoothing / static_cast<double>(all.count());
  const auto surprises = [&] { return -log_softmax(widen(logits), all.axis()); };
  if (is_floating(target.dtype()) && target.ndim() == logits.ndim()) {
    if (options.ignore_index >= 0) {
      fail<ValueError>("{}: ignore_index {} needs class numbers, not probabilities.", operation,
                       options.ignore_index);
    }
    const Array shares = matching(operation, logits, target) * (1 - smoothing) + evenly;
    return reduced(operation, all.total(surprises() * shares), options.reduction);
  }
  const Classes::Labels labels =
      all.labels(target, options.ignore_index, ops::working_type(logits.dtype()));
  const Array total_weight = sum(labels.weights);
  const auto counted = [&](const Array& losses) {
    return reduced(operation, where(labels.counts, losses, 0), options.reduction, total_weight);
  };
  Array loss = counted(surprise(all, logits, labels.classes) * labels.weights);
  if (smoothing == 0) return loss;
  // Reduced apart, as in PyTorch, so that labels without weight have a mean of NaN and not inf.
  return loss * (1 - smoothing) + counted(all.total(surprises())) * evenly;
}

Array nll_loss(const Array& log_probabilities, const Array& target, const Array& weight,
               int64_t ignore_index, std::string_view reduction) {
  const Classes all("nll_loss", log_probabilities, weight);
  const Classes::Labels labels =
      all.labels(target, ignore_index, ops::working_type(log_probabilities.dtype()));
  const Array losses =
      -squeeze(all.pick(log_probabilities, labels.classes), all.axis()) * labels.weights;
  return reduced("nll_loss", where(labels.counts, losses, 0), reduction, sum(labels.weights));
}

Array binary_cross_entropy(const Array& probabilities, const Array& target, const Array& weight,
                           std::string_view reduction) {
  constexpr std::string_view operation = "binary_cross_entropy";
  const Array p = widen(probabilities);
  const Array t = matching(operation, probabilities, target);
  const Array log_yes = maximum(log(p), -100);
  const Array log_no = maximum(log1p(-p), -100);
  const auto rule = [](const ops::Backward& pass) {
    constexpr float least_variance = 1e-12F;  // PyTorch's.
    const Array& x = pass.inputs[0];
    return std::vector{
        pass.gradient() * (x - pass.inputs[1]) / maximum(x * (1 - x), least_variance),
        pass.gradient() * (log1p(-x) - log(x))};
  };
  const Array losses = ops::with_gradient(operation, {p, t}, (t - 1) * log_no - t * log_yes, rule);
  return reduced(operation, weighted(operation, losses, weight), reduction);
}

Array binary_cross_entropy_with_logits(const Array& logits, const Array& target,
                                       const Array& weight, std::string_view reduction,
                                       const Array& pos_weight) {
  constexpr std::string_view operation = "binary_cross_entropy_with_logits";
  const Array x = widen(logits);
  const Array t = matching(operation, logits, target);
  const Array losses =
      weighted(operation, t, pos_weight) * logaddexp(0, -x) + (1 - t) * logaddexp(0, x);
  return reduced(operation, weighted(operation, losses, weight), reduction);
}

Array mse_loss(const Array& x, const Array& target, std::string_view reduction) {
  return reduced("mse_loss", square(widen(x) - matching("mse_loss", x, target)), reduction);
}

Array l1_loss(const Array& x, const Array& target, std::string_view reduction) {
  return reduced("l1_loss", abs(widen(x) - matching("l1_loss", x, target)), reduction);
}

}  // namespace weft::nn
