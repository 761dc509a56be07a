// weft.nn.functional, but for the functions over spatial axes.

#include "binding.h"
#include "weft/autograd.h"
#include "weft/nn/functional.h"

namespace weft::python {
namespace {

using ArrayHandle = nb::handle_t<Array>;
using ArrayObject = nb::typed<nb::object, Array>;

/// Gives `function` a last argument, `inplace`, which assigns the result to the input.
template <class... Options>
auto with_inplace(Array (*function)(const Array&, Options...)) {
  return [function](ArrayHandle input, Options... options, bool inplace) -> ArrayObject {
    Array result = function(nb::cast<Array>(input), options...);
    if (!inplace) return nb::cast(std::move(result));
    nb::cast<Array&>(input) = std::move(result);
    synchronize_if_live(input);
    return nb::borrow(input);
  };
}

auto with_dtype(Array (*function)(const Array&, std::optional<int>)) {
  return [function](const Array& input, std::optional<int> dim, std::optional<DType> dtype) {
    return function(dtype ? astype(input, *dtype) : input, dim);
  };
}

void bind_activations(nb::module_& module) {
  const auto inplace = "inplace"_a = false;
  module.def("relu", with_inplace(nn::relu), "input"_a, inplace, "`max(x, 0)`.");
  module.def("relu6", with_inplace(nn::relu6), "input"_a, inplace, "`x`, clipped to [0, 6].");
  module.def("leaky_relu", with_inplace(nn::leaky_relu), "input"_a, "negative_slope"_a = 0.01,
             inplace, "`x` above 0, and `negative_slope * x` elsewhere.");
  module.def("elu", with_inplace(nn::elu), "input"_a, "alpha"_a = 1.0, inplace,
             "`x` above 0, and `alpha * (exp(x) - 1)` elsewhere.");
  module.def(
      "gelu",
      [](const Array& input, const std::string& approximate) {
        return nn::gelu(input, approximate);
      },
      "input"_a, "approximate"_a = "none",
      "`x` times the normal distribution function of `x`. `approximate` is 'none' or 'tanh'.");
  module.def("sigmoid", &nn::sigmoid, "input"_a, "`1 / (1 + exp(-x))`.");
  module.def("tanh", &nn::tanh, "input"_a, "The hyperbolic tangent.");
  module.def("silu", with_inplace(nn::silu), "input"_a, inplace, "`x * sigmoid(x)`.");
  module.def("softplus", &nn::softplus, "input"_a, "beta"_a = 1.0, "threshold"_a = 20.0,
             "`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`.");
  module.def("mish", with_inplace(nn::mish), "input"_a, inplace, "`x * tanh(softplus(x))`.");
  module.def("hardtanh", with_inplace(nn::hardtanh), "input"_a, "min_val"_a = -1.0,
             "max_val"_a = 1.0, inplace, "`x`, clipped to [min_val, max_val].");
  module.def("hardsigmoid", with_inplace(nn::hardsigmoid), "input"_a, inplace,
             "`relu6(x + 3) / 6`.");
  module.def("hardswish", with_inplace(nn::hardswish), "input"_a, inplace, "`x * hardsigmoid(x)`.");
  module.def("softmax", with_dtype(nn::softmax), "input"_a, "dim"_a = nb::none(),
             "dtype"_a = nb::none(),
             "`exp(x)` over its sum along `dim`. The input is first converted to `dtype`.");
  module.def("log_softmax", with_dtype(nn::log_softmax), "input"_a, "dim"_a = nb::none(),
             "dtype"_a = nb::none(), "The logarithm of `softmax`, which does not underflow.");
  module.def("dropout", with_inplace(nn::dropout), "input"_a, "p"_a = 0.5, "training"_a = true,
             inplace,
             "Zeroes each element with probability `p`, and divides the others by `1 - p`.\n\n"
             "`weft.random.seed` makes the choice repeatable.");
}

Array embedding(const Array& input, Array& weight, std::optional<int64_t> padding_idx,
                std::optional<double> max_norm, double norm_type, bool scale_grad_by_freq,
                bool /*sparse*/) {
  if (scale_grad_by_freq) require_no_gradient("embedding with scale_grad_by_freq", weight);
  if (max_norm) weight = nn::embedding_renorm(input, weight, *max_norm, norm_type);
  return nn::embedding(input, weight, padding_idx);
}

void bind_lookups_and_shapes(nb::module_& module) {
  module.def(
      "linear",
      [](const Array& input, const Array& weight, const OptionalArray& bias) {
        return nn::linear(input, weight, bias);
      },
      "input"_a, "weight"_a, "bias"_a = nb::none(),
      "`input @ weight.T + bias`, for a weight of shape (out, in).");
  module.def("embedding", &embedding, "input"_a, "weight"_a, "padding_idx"_a = nb::none(),
             "max_norm"_a = nb::none(), "norm_type"_a = 2.0, "scale_grad_by_freq"_a = false,
             "sparse"_a = false,
             "The rows of `weight` at the indices `input`.\n\n"
             "`max_norm` first scales those rows down to that norm, in `weight` itself.\n"
             "The row `padding_idx` takes no gradient. Gradients are dense whatever `sparse` is, "
             "and `weft.grad` refuses `scale_grad_by_freq`.");
  module.def("one_hot", &nn::one_hot, "tensor"_a, "num_classes"_a = -1,
             "Adds a last axis that is 1 at each index and 0 elsewhere, as int64.\n\n"
             "With no `num_classes`, the indices are read, to find the largest.");
  module.def("flatten", &nn::flatten, "input"_a, "start_dim"_a = 0, "end_dim"_a = -1,
             "Joins the axes from `start_dim` to `end_dim` into one.");
  module.def(
      "pad",
      [](const Array& input, const std::vector<int64_t>& pad, const std::string& mode,
         std::optional<Scalar> value) { return nn::pad(input, pad, mode, value); },
      "input"_a, "pad"_a, "mode"_a = "constant", "value"_a = nb::none(),
      "Pads by (before, after) for the last axis, then for the one before it, and so on.\n\n"
      "A negative width cuts entries off. `mode` is 'constant', 'reflect', 'replicate' or "
      "'circular'.");
}

/// `batch_norm` or `instance_norm`, which assign to the running statistics when they train.
auto with_running_statistics(decltype(&nn::batch_norm_training) train) {
  return [train](const Array& input, Array* running_mean, Array* running_var,
                 const OptionalArray& weight, const OptionalArray& bias, bool training,
                 double momentum, double eps) {
    const Array mean = running_mean ? *running_mean : Array();
    const Array var = running_var ? *running_var : Array();
    if (!training) return nn::batch_norm(input, mean, var, weight, bias, eps);
    const nn::NormStep step = train(input, mean, var, weight, bias, momentum, eps);
    if (running_mean) *running_mean = step.running_mean;
    if (running_var) *running_var = step.running_var;
    return step.output;
  };
}

void bind_norms(nb::module_& module) {
  const auto weight_argument = "weight"_a = nb::none();
  const auto bias_argument = "bias"_a = nb::none();
  const auto eps_argument = "eps"_a = 1e-5;
  module.def("normalize", &nn::normalize, "input"_a, "p"_a = 2.0, "dim"_a.none() = 1,
             "eps"_a = 1e-12,
             "`input` over its `p`-norm along `dim`, or over `eps` if that is larger.");
  module.def(
      "layer_norm",
      [](const Array& input, const Shape& shape, const OptionalArray& weight,
         const OptionalArray& bias,
         double eps) { return nn::layer_norm(input, shape, weight, bias, eps); },
      "input"_a, "normalized_shape"_a, weight_argument, bias_argument, eps_argument,
      "Gives the last axes a mean of 0 and a variance of 1, then scales and shifts them.");
  module.def(
      "rms_norm",
      [](const Array& input, const Shape& shape, const OptionalArray& weight,
         std::optional<double> eps) { return nn::rms_norm(input, shape, weight, eps); },
      "input"_a, "normalized_shape"_a, weight_argument, "eps"_a = nb::none(),
      "Divides the last axes by their root mean square, then scales them.");
  module.def(
      "group_norm",
      [](const Array& input, int64_t num_groups, const OptionalArray& weight,
         const OptionalArray& bias,
         double eps) { return nn::group_norm(input, num_groups, weight, bias, eps); },
      "input"_a, "num_groups"_a, weight_argument, bias_argument, eps_argument,
      "Normalises each group of channels of each sample of (batch, channels, ...).");
  module.def("batch_norm", with_running_statistics(nn::batch_norm_training), "input"_a,
             "running_mean"_a.none(), "running_var"_a.none(), weight_argument, bias_argument,
             "training"_a = false, "momentum"_a = 0.1, eps_argument,
             "Normalises each channel of (batch, channels, ...) by the running statistics.\n\n"
             "With `training` it uses the batch's own, and updates the running ones in place.");
  module.def(
      "instance_norm", with_running_statistics(nn::instance_norm_training), "input"_a,
      "running_mean"_a = nb::none(), "running_var"_a = nb::none(), weight_argument, bias_argument,
      "use_input_stats"_a = true, "momentum"_a = 0.1, eps_argument,
      "Normalises each channel of each sample of (batch, channels, ...).\n\n"
      "It updates any running statistics in place or, without `use_input_stats`, uses them.");
}

Array attention(const Array& query, const Array& key, const Array& value,
                const OptionalArray& attn_mask, double dropout_p, bool is_causal,
                std::optional<double> scale, bool enable_gqa) {
  return nn::scaled_dot_product_attention(query, key, value,
                                          {.attn_mask = attn_mask,
                                           .is_causal = is_causal,
                                           .scale = scale,
                                           .enable_gqa = enable_gqa,
                                           .dropout_p = dropout_p});
}

}  // namespace

void bind_nn_functions(nb::module_& module) {
  bind_activations(module);
  bind_lookups_and_shapes(module);
  bind_norms(module);
  module.def(
      "scaled_dot_product_attention", &attention, "query"_a, "key"_a, "value"_a,
      "attn_mask"_a = nb::none(), "dropout_p"_a = 0.0, "is_causal"_a = false,
      "scale"_a = nb::none(), "enable_gqa"_a = false,
      "`softmax(query @ key.mT * scale + attn_mask) @ value`, over (..., heads, length, size).\n\n"
      "A bool mask is true where a query may attend, and one that may attend to nothing\n"
      "gives zeros. `enable_gqa` lets several query heads share a head of keys and values.");
}

}  // namespace weft::python
