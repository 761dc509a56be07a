#include "binding.h"
#include "weft/nn/losses.h"

namespace weft::python {

void bind_nn_losses(nb::module_& module) {
  using Text = const std::string&;
  using Optional = const OptionalArray&;
  module.def(
      "cross_entropy",
      [](const Array& input, const Array& target, Optional weight, int64_t ignore_index,
         Text reduction, double label_smoothing) {
        return nn::cross_entropy(input, target, {weight, ignore_index, reduction, label_smoothing});
      },
      "input"_a, "target"_a, "weight"_a = nb::none(), nb::kw_only(), "ignore_index"_a = -100,
      "reduction"_a = "mean", "label_smoothing"_a = 0.0,
      "Of logits (batch, classes, ...), against class numbers or probabilities.");
  module.def(
      "nll_loss",
      [](const Array& input, const Array& target, Optional weight, int64_t ignore_index,
         Text reduction) { return nn::nll_loss(input, target, weight, ignore_index, reduction); },
      "input"_a, "target"_a, "weight"_a = nb::none(), nb::kw_only(), "ignore_index"_a = -100,
      "reduction"_a = "mean", "Of logarithms of probabilities, against class numbers.");
  module.def(
      "binary_cross_entropy",
      [](const Array& input, const Array& target, Optional weight, Text reduction) {
        return nn::binary_cross_entropy(input, target, weight, reduction);
      },
      "input"_a, "target"_a, "weight"_a = nb::none(), nb::kw_only(), "reduction"_a = "mean",
      "Of probabilities. One outside [0, 1] gives NaN.");
  module.def(
      "binary_cross_entropy_with_logits",
      [](const Array& input, const Array& target, Optional weight, Text reduction,
         Optional pos_weight) {
        return nn::binary_cross_entropy_with_logits(input, target, weight, reduction, pos_weight);
      },
      "input"_a, "target"_a, "weight"_a = nb::none(), nb::kw_only(), "reduction"_a = "mean",
      "pos_weight"_a = nb::none(), "Of logits, without overflow.");
  module.def(
      "mse_loss",
      [](const Array& input, const Array& target, Text reduction) {
        return nn::mse_loss(input, target, reduction);
      },
      "input"_a, "target"_a, nb::kw_only(), "reduction"_a = "mean",
      "The squared differences of two arrays of one shape.");
  module.def(
      "l1_loss",
      [](const Array& input, const Array& target, Text reduction) {
        return nn::l1_loss(input, target, reduction);
      },
      "input"_a, "target"_a, nb::kw_only(), "reduction"_a = "mean",
      "The absolute differences of two arrays of one shape.");
}

}  // namespace weft::python
