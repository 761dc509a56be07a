// weft.nn.functional, but for the functions over spatial axes.

#include "registry/builtin/table.h"
#include "weft/autograd.h"
#include "weft/nn/functional.h"
#include "weft/nn/losses.h"

namespace weft::registry {
namespace {

/// Gives `function` a last argument, `inplace`, which assigns the result to the input.
template <auto function, class... Options>
Array in_place(Value& input, Options... options, bool inplace) {
  Array result = function(input.array(), options...);
  if (inplace) input = result;
  return result;
}

template <auto function>
Array converted_first(const Array& input, MaybeAxis dim, MaybeType dtype) {
  return function(dtype ? astype(input, *dtype) : input, dim);
}

Array embed(const Array& input, Value& weight, std::optional<int64_t> padding_idx,
            std::optional<double> max_norm, double norm_type, bool scale_grad_by_freq,
            bool /*sparse*/) {
  if (scale_grad_by_freq) require_no_gradient("embedding with scale_grad_by_freq", weight.array());
  if (max_norm) weight = nn::embedding_renorm(input, weight.array(), *max_norm, norm_type);
  return nn::embedding(input, weight.array(), padding_idx);
}

/// `batch_norm` or `instance_norm`, which assign to the running statistics when they train.
template <auto train>
Array channel_norm(const Array& input, Value& mean, Value& var, const Array& weight,
                   const Array& bias, bool training, double momentum, double eps) {
  if (!training) return nn::batch_norm(input, mean.as<Array>(), var.as<Array>(), weight, bias, eps);
  const nn::NormStep step =
      train(input, mean.as<Array>(), var.as<Array>(), weight, bias, momentum, eps);
  mean = step.running_mean;
  var = step.running_var;
  return step.output;
}

Array attend(const Array& query, const Array& key, const Array& value, const Array& attn_mask,
             double dropout_p, bool is_causal, std::optional<double> scale, bool enable_gqa) {
  return nn::scaled_dot_product_attention(query, key, value,
                                          {.attn_mask = attn_mask,
                                           .is_causal = is_causal,
                                           .scale = scale,
                                           .enable_gqa = enable_gqa,
                                           .dropout_p = dropout_p});
}

void add_activations(Table& table) {
  const auto with = [](const char* options) {
    return std::string("&input: Array, ") + options + "inplace: bool = False";
  };
  const std::string along_dim = "input: Array, dim: int | None = None, dtype: DType | None = None";
  table.row("relu", with(""), in_place<nn::relu>);
  table.row("relu6", with(""), in_place<nn::relu6>);
  table.row("silu", with(""), in_place<nn::silu>);
  table.row("mish", with(""), in_place<nn::mish>);
  table.row("hardsigmoid", with(""), in_place<nn::hardsigmoid>);
  table.row("hardswish", with(""), in_place<nn::hardswish>);
  table.row("leaky_relu", with("negative_slope: float = 0.01, "), in_place<nn::leaky_relu, double>);
  table.row("elu", with("alpha: float = 1.0, "), in_place<nn::elu, double>);
  table.row("hardtanh", with("min_val: float = -1.0, max_val: float = 1.0, "),
            in_place<nn::hardtanh, double, double>);
  table.row("dropout", with("p: float = 0.5, training: bool = True, "),
            in_place<nn::dropout, double, bool>);
  table.row("gelu", "input: Array, approximate: str = 'none'", nn::gelu);
  table.row("sigmoid", "input: Array", nn::sigmoid);
  table.row("tanh", "input: Array", weft::tanh);
  table.row("softplus", "input: Array, beta: float = 1.0, threshold: float = 20.0", nn::softplus);
  table.row("softmax", along_dim, converted_first<nn::softmax>);
  table.row("log_softmax", along_dim, converted_first<nn::log_softmax>);
}

void add_norms(Table& table) {
  const std::string affine = "weight: Array | None = None, bias: Array | None = None, ";
  const std::string eps = "eps: float = 1e-5";
  table.row("normalize", "input: Array, p: float = 2.0, dim: Ints | None = 1, eps: float = 1e-12",
            nn::normalize);
  table.row("layer_norm", "input: Array, normalized_shape: Ints, " + affine + eps, nn::layer_norm);
  table.row("rms_norm",
            "input: Array, normalized_shape: Ints, weight: Array | None = None, "
            "eps: float | None = None",
            nn::rms_norm);
  table.row("group_norm", "input: Array, num_groups: int, " + affine + eps, nn::group_norm);
  table.row("batch_norm",
            "input: Array, &running_mean: Array | None, &running_var: Array | None, " + affine +
                "training: bool = False, momentum: float = 0.1, " + eps,
            channel_norm<nn::batch_norm_training>);
  table.row(
      "instance_norm",
      "input: Array, &running_mean: Array | None = None, &running_var: Array | None = None, " +
          affine + "use_input_stats: bool = True, momentum: float = 0.1, " + eps,
      channel_norm<nn::instance_norm_training>);
}

void add_losses(Table& table) {
  const std::string plain = "input: Array, target: Array, *, ";
  const std::string weighted = "input: Array, target: Array, weight: Array | None = None, *, ";
  const std::string reduction = "reduction: str = 'mean'";
  const std::string of_classes = weighted + "ignore_index: int = -100, " + reduction;
  table.row(
      "cross_entropy", of_classes + ", label_smoothing: float = 0.0",
      +[](const Array& input, const Array& target, const Array& weight, int64_t ignore_index,
          const std::string& how, double label_smoothing) {
        return nn::cross_entropy(input, target, {weight, ignore_index, how, label_smoothing});
      });
  table.row("nll_loss", of_classes, nn::nll_loss);
  table.row("binary_cross_entropy", weighted + reduction, nn::binary_cross_entropy);
  table.row("binary_cross_entropy_with_logits",
            weighted + reduction + ", pos_weight: Array | None = None",
            nn::binary_cross_entropy_with_logits);
  table.row("mse_loss", plain + reduction, nn::mse_loss);
  table.row("l1_loss", plain + reduction, nn::l1_loss);
}

}  // namespace

void add_nn_functions(Table& table) {
  add_activations(table);
  add_norms(table);
  add_losses(table);
  table.row("linear", "input: Array, weight: Array, bias: Array | None = None", nn::linear);
  table.row("embedding",
            "input: Array, &weight: Array, padding_idx: int | None = None, "
            "max_norm: float | None = None, norm_type: float = 2.0, "
            "scale_grad_by_freq: bool = False, sparse: bool = False",
            embed);
  table.row("one_hot", "tensor: Array, num_classes: int = -1", nn::one_hot).untraceable();
  table.row("flatten", "input: Array, start_dim: int = 0, end_dim: int = -1", nn::flatten);
  table.row("pad",
            "input: Array, pad: list[int], mode: str = 'constant', value: float | None = None",
            nn::pad);
  table.row("scaled_dot_product_attention",
            "query: Array, key: Array, value: Array, attn_mask: Array | None = None, "
            "dropout_p: float = 0.0, is_causal: bool = False, scale: float | None = None, "
            "enable_gqa: bool = False",
            attend);
}

}  // namespace weft::registry
