#include "nn/optim/checks.h"
#include "nn/precision.h"
#include "weft/optim.h"

namespace weft::optim {
namespace {

std::vector<Array> each_defined(std::span<const Array> gradients,
                                const std::function<Array(const Array&)>& function) {
  std::vector<Array> results;
  results.reserve(gradients.size());
  for (const Array& each : gradients) results.push_back(each.defined() ? function(each) : each);
  return results;
}

}  // namespace

Clipped clip_grad_norm(std::span<const Array> gradients, double max_norm) {
  require_option("clip_grad_norm", "max_norm", max_norm, max_norm >= 0, "at least 0");
  Array total;
  for (const Array& gradient : gradients) {
    if (!gradient.defined()) continue;
    const Array squares = sum(square(nn::widen(gradient)));
    total = total.defined() ? total + squares : squares;
  }
  if (!total.defined())
    fail<ValueError>("clip_grad_norm: there is no gradient. Give at least one.");

  constexpr double margin = 1e-6;  // PyTorch's.
  const Array norm = sqrt(total);
  const Array factor = minimum(max_norm / (norm + margin), 1);
  const auto scaled = [&](const Array& x) { return nn::narrow_like(x, x * factor); };
  return {each_defined(gradients, scaled), norm};
}

std::vector<Array> clip_grad_value(std::span<const Array> gradients, double clip_value) {
  require_option("clip_grad_value", "clip_value", clip_value, clip_value >= 0, "at least 0");
  return each_defined(gradients, [&](const Array& x) { return clip(x, -clip_value, clip_value); });
}

}  // namespace weft::optim
