// The functions of weft.nn.functional over spatial axes: convolution, pooling and resizing.

#include "registry/builtin/settings.h"
#include "registry/builtin/table.h"
#include "weft/nn/convolution.h"
#include "weft/nn/functional.h"
#include "weft/nn/pooling.h"

namespace weft::registry {
namespace {

using nn::Sizes;
using MaybeSizes = const std::optional<Sizes>&;

template <auto convolve>
Array convolved(const Array& input, const Array& weight, const Array& bias, const Sizes& stride,
                const Value& padding, const Sizes& dilation, int64_t groups) {
  const auto* name = padding.get_if<std::string>();
  return convolve(input, weight, bias,
                  {stride, name ? nn::Padding(*name) : padding.as<Sizes>(), dilation, groups});
}

template <auto convolve>
Array transposed(const Array& input, const Array& weight, const Array& bias, const Sizes& stride,
                 const Sizes& padding, const Sizes& output_padding, int64_t groups,
                 const Sizes& dilation) {
  return convolve(input, weight, bias, {stride, padding, output_padding, groups, dilation});
}

Value both(const nn::Maxima& maxima) { return std::vector{maxima.values, maxima.indices}; }

template <auto pool, auto pool_with_indices>
Value max_pooled(const Array& input, const Sizes& kernel_size, MaybeSizes stride,
                 const Sizes& padding, const Sizes& dilation, bool ceil_mode, bool return_indices) {
  const nn::MaxPoolOptions options{stride, padding, dilation, ceil_mode};
  if (return_indices) return both(pool_with_indices(input, kernel_size, options));
  return pool(input, kernel_size, options);
}

template <auto pool>
Array avg_pooled(const Array& input, const Sizes& kernel_size, MaybeSizes stride,
                 const Sizes& padding, bool ceil_mode, bool count_include_pad,
                 std::optional<int64_t> divisor_override) {
  return pool(input, kernel_size,
              {stride, padding, ceil_mode, count_include_pad, divisor_override});
}

Sizes output_sizes(const Value& output_size) {
  const auto* list = output_size.get_if<Values>();
  return list == nullptr ? output_size.as<Sizes>() : Sizes(sizes_in(*list));
}

template <auto pool>
Array adaptive_avg_pooled(const Array& input, const Value& output_size) {
  return pool(input, output_sizes(output_size));
}

template <auto pool, auto pool_with_indices>
Value adaptive_max_pooled(const Array& input, const Value& output_size, bool return_indices) {
  if (return_indices) return both(pool_with_indices(input, output_sizes(output_size)));
  return pool(input, output_sizes(output_size));
}

Array resized(const Array& input, MaybeSizes size,
              const std::optional<std::vector<double>>& factors, const std::string& mode,
              std::optional<bool> align_corners, std::optional<bool> recompute_scale_factor,
              bool antialias) {
  return nn::interpolate(input, {.size = size,
                                 .scale_factor = factors.value_or(std::vector<double>()),
                                 .mode = mode,
                                 .align_corners = align_corners,
                                 .recompute_scale_factor = recompute_scale_factor.value_or(false),
                                 .antialias = antialias});
}

void add_convolutions(Table& table) {
  const std::string start =
      "input: Array, weight: Array, bias: Array | None = None, stride: Ints = 1, ";
  const std::string plain = start + "padding: Ints | str = 0, dilation: Ints = 1, groups: int = 1";
  const std::string transpose =
      start + "padding: Ints = 0, output_padding: Ints = 0, groups: int = 1, dilation: Ints = 1";
  table.row("conv1d", plain, convolved<nn::conv1d>);
  table.row("conv2d", plain, convolved<nn::conv2d>);
  table.row("conv_transpose1d", transpose, transposed<nn::conv_transpose1d>);
  table.row("conv_transpose2d", transpose, transposed<nn::conv_transpose2d>);
}

void add_pools(Table& table) {
  const std::string window =
      "input: Array, kernel_size: Ints, stride: Ints | None = None, padding: Ints = 0, ";
  const std::string indices = ", return_indices: bool = False -> Array | list[Array]";
  const std::string maximum = window + "dilation: Ints = 1, ceil_mode: bool = False" + indices;
  const std::string average = window +
                              "ceil_mode: bool = False, count_include_pad: bool = True, "
                              "divisor_override: int | None = None";
  const std::string adaptive = "input: Array, output_size: int | list";
  table.row("max_pool1d", maximum, max_pooled<nn::max_pool1d, nn::max_pool1d_with_indices>);
  table.row("max_pool2d", maximum, max_pooled<nn::max_pool2d, nn::max_pool2d_with_indices>);
  table.row("avg_pool1d", average, avg_pooled<nn::avg_pool1d>);
  table.row("avg_pool2d", average, avg_pooled<nn::avg_pool2d>);
  table.row("adaptive_avg_pool1d", adaptive, adaptive_avg_pooled<nn::adaptive_avg_pool1d>);
  table.row("adaptive_avg_pool2d", adaptive, adaptive_avg_pooled<nn::adaptive_avg_pool2d>);
  table.row("adaptive_max_pool1d", adaptive + indices,
            adaptive_max_pooled<nn::adaptive_max_pool1d, nn::adaptive_max_pool1d_with_indices>);
  table.row("adaptive_max_pool2d", adaptive + indices,
            adaptive_max_pooled<nn::adaptive_max_pool2d, nn::adaptive_max_pool2d_with_indices>);
  table.row("global_avg_pool", "input: Array, keepdims: bool = False", nn::global_avg_pool);
  table.row("global_max_pool", "input: Array, keepdims: bool = False", nn::global_max_pool);
}

}  // namespace

void add_nn_spatial(Table& table) {
  add_convolutions(table);
  add_pools(table);
  table.row("interpolate",
            "input: Array, size: Ints | None = None, "
            "scale_factor: float | list[float] | None = None, mode: str = 'nearest', "
            "align_corners: bool | None = None, recompute_scale_factor: bool | None = None, "
            "antialias: bool = False",
            resized);
}

}  // namespace weft::registry
