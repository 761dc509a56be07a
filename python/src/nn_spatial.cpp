// The functions of weft.nn.functional over spatial axes: convolution, pooling and resizing.

#include <nanobind/stl/variant.h>

#include "binding.h"
#include "weft/nn/convolution.h"
#include "weft/nn/functional.h"
#include "weft/nn/pooling.h"

namespace weft::python {
namespace {

using nn::Sizes;
using OutputSize = std::variant<int64_t, std::vector<std::optional<int64_t>>>;

void bind_convolution(nb::module_& module, const char* name, decltype(&nn::conv1d) convolve) {
  module.def(
      name,
      [convolve](const Array& input, const Array& weight, const OptionalArray& bias,
                 const Sizes& stride, const std::variant<std::string, Sizes>& padding,
                 const Sizes& dilation, int64_t groups) {
        const auto as_padding = [](const auto& given) { return nn::Padding(given); };
        return convolve(input, weight, bias,
                        {stride, std::visit(as_padding, padding), dilation, groups});
      },
      "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1,
      "Convolves (batch, channels, ...) with a weight of (out, channels / groups, kernel...).\n\n"
      "`padding` may be 'valid', or 'same' for a result of `ceil(size / stride)` at any stride.");
}

void bind_transposed_convolution(nb::module_& module, const char* name,
                                 decltype(&nn::conv_transpose1d) convolve) {
  module.def(
      name,
      [convolve](const Array& input, const Array& weight, const OptionalArray& bias,
                 const Sizes& stride, const Sizes& padding, const Sizes& output_padding,
                 int64_t groups, const Sizes& dilation) {
        return convolve(input, weight, bias, {stride, padding, output_padding, groups, dilation});
      },
      "input"_a, "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0,
      "output_padding"_a = 0, "groups"_a = 1, "dilation"_a = 1,
      "The transposed convolution of (batch, channels, ...).\n\n"
      "`weight` is (channels, out / groups, kernel...).");
}

/// The type depends on `return_indices`.
nb::any maxima_to_python(const nn::Maxima& maxima) {
  return nb::borrow<nb::any>(maxima.indices.defined()
                                 ? nb::make_tuple(maxima.values, maxima.indices)
                                 : nb::cast(maxima.values));
}

void bind_max_pool(nb::module_& module, const char* name, decltype(&nn::max_pool1d) pool,
                   decltype(&nn::max_pool1d_with_indices) pool_with_indices) {
  module.def(
      name,
      [=](const Array& input, const Sizes& kernel_size, const std::optional<Sizes>& stride,
          const Sizes& padding, const Sizes& dilation, bool ceil_mode, bool return_indices) {
        const nn::MaxPoolOptions options{stride, padding, dilation, ceil_mode};
        return maxima_to_python(return_indices ? pool_with_indices(input, kernel_size, options)
                                               : nn::Maxima{pool(input, kernel_size, options), {}});
      },
      "input"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0, "dilation"_a = 1,
      "ceil_mode"_a = false, "return_indices"_a = false,
      "The largest value of each window. The stride is the kernel's size by default.\n\n"
      "With `return_indices`, a pair: the values, and their places in the flattened spatial axes.");
}

void bind_avg_pool(nb::module_& module, const char* name, decltype(&nn::avg_pool1d) pool) {
  module.def(
      name,
      [pool](const Array& input, const Sizes& kernel_size, const std::optional<Sizes>& stride,
             const Sizes& padding, bool ceil_mode, bool count_include_pad,
             std::optional<int64_t> divisor_override) {
        return pool(input, kernel_size,
                    {stride, padding, ceil_mode, count_include_pad, divisor_override});
      },
      "input"_a, "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0, "ceil_mode"_a = false,
      "count_include_pad"_a = true, "divisor_override"_a = nb::none(),
      "The mean of each window. The stride is the kernel's size by default.");
}

Sizes to_sizes(const OutputSize& output_size) {
  if (const auto* size = std::get_if<int64_t>(&output_size)) return *size;
  std::vector<int64_t> sizes;
  for (const auto& size : std::get<1>(output_size)) sizes.push_back(size.value_or(nn::same_size));
  return sizes;
}

void bind_adaptive_avg_pool(nb::module_& module, const char* name,
                            decltype(&nn::adaptive_avg_pool1d) pool) {
  module.def(
      name,
      [pool](const Array& input, const OutputSize& size) { return pool(input, to_sizes(size)); },
      "input"_a, "output_size"_a,
      "The means of `output_size` windows that cover the input. None keeps an axis as it is.");
}

void bind_adaptive_max_pool(nb::module_& module, const char* name,
                            decltype(&nn::adaptive_max_pool1d) pool,
                            decltype(&nn::adaptive_max_pool1d_with_indices) pool_with_indices) {
  module.def(
      name,
      [=](const Array& input, const OutputSize& size, bool return_indices) {
        return maxima_to_python(return_indices ? pool_with_indices(input, to_sizes(size))
                                               : nn::Maxima{pool(input, to_sizes(size)), {}});
      },
      "input"_a, "output_size"_a, "return_indices"_a = false,
      "The maxima of `output_size` windows that cover the input. None keeps an axis as it is.\n\n"
      "With `return_indices`, a pair: the values, and their places in the flattened spatial axes.");
}

Array interpolate(const Array& input, const std::optional<Sizes>& size,
                  const std::optional<std::variant<std::vector<double>, double>>& scale_factor,
                  const std::string& mode, std::optional<bool> align_corners,
                  std::optional<bool> recompute_scale_factor, bool antialias) {
  const auto as_list = [](const auto& given) { return std::vector<double>{given}; };
  return nn::interpolate(input, {.size = size,
                                 .scale_factor = scale_factor ? std::visit(as_list, *scale_factor)
                                                              : std::vector<double>(),
                                 .mode = mode,
                                 .align_corners = align_corners,
                                 .recompute_scale_factor = recompute_scale_factor.value_or(false),
                                 .antialias = antialias});
}

}  // namespace

void bind_nn_spatial(nb::module_& module) {
  bind_convolution(module, "conv1d", nn::conv1d);
  bind_convolution(module, "conv2d", nn::conv2d);
  bind_transposed_convolution(module, "conv_transpose1d", nn::conv_transpose1d);
  bind_transposed_convolution(module, "conv_transpose2d", nn::conv_transpose2d);
  bind_max_pool(module, "max_pool1d", nn::max_pool1d, nn::max_pool1d_with_indices);
  bind_max_pool(module, "max_pool2d", nn::max_pool2d, nn::max_pool2d_with_indices);
  bind_avg_pool(module, "avg_pool1d", nn::avg_pool1d);
  bind_avg_pool(module, "avg_pool2d", nn::avg_pool2d);
  bind_adaptive_avg_pool(module, "adaptive_avg_pool1d", nn::adaptive_avg_pool1d);
  bind_adaptive_avg_pool(module, "adaptive_avg_pool2d", nn::adaptive_avg_pool2d);
  bind_adaptive_max_pool(module, "adaptive_max_pool1d", nn::adaptive_max_pool1d,
                         nn::adaptive_max_pool1d_with_indices);
  bind_adaptive_max_pool(module, "adaptive_max_pool2d", nn::adaptive_max_pool2d,
                         nn::adaptive_max_pool2d_with_indices);
  module.def("global_avg_pool", &nn::global_avg_pool, "input"_a, "keepdims"_a = false,
             "The mean of each channel: (batch, channels, ...) to (batch, channels).");
  module.def("global_max_pool", &nn::global_max_pool, "input"_a, "keepdims"_a = false,
             "The largest value of each channel: (batch, channels, ...) to (batch, channels).");
  module.def("interpolate", &interpolate, "input"_a, "size"_a = nb::none(),
             "scale_factor"_a = nb::none(), "mode"_a = "nearest", "align_corners"_a = nb::none(),
             "recompute_scale_factor"_a = nb::none(), "antialias"_a = false,
             "Resizes (batch, channels, 1 to 3 spatial axes) to `size`, or by `scale_factor`.\n\n"
             "`mode` is 'nearest', 'nearest-exact', 'linear', 'bilinear', 'trilinear', 'bicubic'\n"
             "or 'area'.");
}

}  // namespace weft::python
