// Linear, Embedding and the convolutions.

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "nn/modules/kinds.h"
#include "nn/spatial.h"
#include "ops/arguments.h"
#include "weft/nn/init.h"

namespace weft::nn {
namespace {

/// PyTorch's default for a weight and its bias: uniform within 1 / sqrt(fan in).
void reset_by_fan_in(const Module& self) {
  const Array weight = self.get("weight");
  const int64_t fan_in = weight.size() / std::max<int64_t>(weight.shape(0), 1);
  const double bound = fan_in == 0 ? 0 : 1 / std::sqrt(static_cast<double>(fan_in));
  for (const char* name : {"weight", "bias"}) {
    if (self.get(name).defined()) init::uniform_(self.variable(name), -bound, bound);
  }
}

void build_linear(Module& self, const Placement& placement) {
  const int64_t out = size_setting(self, "out_features");
  add_parameter(self, "weight", {out, size_setting(self, "in_features")}, placement);
  add_parameter(self, "bias", {out}, placement, self.setting<bool>("bias"));
}

Array run_linear(const Module& self, const Array& x) {
  return linear(x, self.get("weight"), self.get("bias"));
}

Settings embedding_settings(const Setting& count, const Setting& size,
                            const EmbeddingOptions& options) {
  return {{"num_embeddings", count},
          {"embedding_dim", size},
          {"padding_idx", options.padding_idx},
          {"max_norm", options.max_norm},
          {"norm_type", options.norm_type}};
}

void build_embedding(Module& self, const Placement& placement) {
  const int64_t count = size_setting(self, "num_embeddings");
  if (const auto row = self.optional_setting<int64_t>("padding_idx")) {
    if (*row < -count || *row >= count) {
      fail<ValueError>("Embedding: padding_idx {} is outside the {} embeddings.", *row, count);
    }
    self.set_setting("padding_idx", *row < 0 ? *row + count : *row);
  }
  add_parameter(self, "weight", {count, size_setting(self, "embedding_dim")}, placement);
}

void reset_embedding(const Module& self) {
  init::normal_(self.variable("weight"));
  if (const auto row = self.optional_setting<int64_t>("padding_idx")) {
    Array weight = self.get("weight");
    set_item(weight, {*row}, 0);
    self.set("weight", weight);
  }
}

Array run_embedding(const Module& self, const Array& indices) {
  if (const auto max_norm = self.optional_setting<double>("max_norm")) {
    const auto norm_type = self.setting<double>("norm_type");
    self.set("weight", embedding_renorm(indices, self.get("weight"), *max_norm, norm_type));
  }
  return embedding(indices, self.get("weight"), self.optional_setting<int64_t>("padding_idx"));
}

Shape sizes_setting(const Module& self, std::string_view name, int64_t least) {
  return per_axis(self.Module::kind(), name, self.setting<Sizes>(name), spatial_axes(self), least);
}

/// Checks the setting, and spells it out for each axis.
Shape complete_sizes(Module& self, std::string_view name, int64_t least) {
  const Shape sizes = sizes_setting(self, name, least);
  self.set_setting(name, std::vector<int64_t>(sizes.begin(), sizes.end()));
  return sizes;
}

Window window_of(const Module& self) {
  return {sizes_setting(self, "kernel_size", 1), sizes_setting(self, "stride", 1),
          sizes_setting(self, "dilation", 1)};
}

/// The weight is (`outer` channels, `inner` channels / groups, kernel...).
void add_kernel(Module& self, std::string_view outer, std::string_view inner,
                const Placement& placement) {
  require_multiple(self, outer, "groups");
  require_multiple(self, inner, "groups");
  complete_sizes(self, "stride", 1);
  complete_sizes(self, "dilation", 1);
  const Shape channels{size_setting(self, outer),
                       size_setting(self, inner) / size_setting(self, "groups")};
  add_parameter(self, "weight", ops::joined(channels, complete_sizes(self, "kernel_size", 1)),
                placement);
  add_parameter(self, "bias", {size_setting(self, "out_channels")}, placement,
                self.setting<bool>("bias"));
}

void build_conv(Module& self, const Placement& placement) {
  const auto mode = self.setting<std::string>("padding_mode");
  if (mode != "zeros" && mode != "reflect" && mode != "replicate" && mode != "circular") {
    fail<ValueError>("{}: padding_mode is \"{}\". Use zeros, reflect, replicate or circular.",
                     self.kind(), mode);
  }
  const auto padding = self.setting("padding").as<std::string>();
  if (!padding) {
    complete_sizes(self, "padding", 0);
  } else if (padding != "same" && padding != "valid") {
    fail<ValueError>(R"({}: padding is "{}". Use "same", "valid" or numbers.)", self.kind(),
                     *padding);
  }
  add_kernel(self, "out_channels", "in_channels", placement);
}

/// The padding of `x`, in the order that `pad` takes it.
std::vector<int64_t> pad_widths(const Module& self, const Array& x) {
  const Window window = window_of(self);
  const size_t axes = window.size.size();
  const auto name = self.setting("padding").as<std::string>();
  std::vector<int64_t> widths;
  for (size_t axis = axes; axis-- > 0;) {
    int64_t total = name ? 0 : 2 * sizes_setting(self, "padding", 0)[axis];
    if (name == "same") {
      const int64_t length = x.shape(static_cast<int>(axis) - static_cast<int>(axes));
      total = window.same_padding(axis, length);
    }
    widths.insert(widths.end(), {total / 2, total - total / 2});
  }
  return widths;
}

template <auto convolve>
Array run_conv(const Module& self, const Array& x) {
  const auto mode = self.setting<std::string>("padding_mode");
  return convolve(mode == "zeros" ? x : pad(x, pad_widths(self, x), mode), self.get("weight"),
                  self.get("bias"),
                  {.stride = self.setting<Sizes>("stride"),
                   .padding = mode == "zeros" ? self.setting<Padding>("padding") : Padding(0),
                   .dilation = self.setting<Sizes>("dilation"),
                   .groups = self.setting<int64_t>("groups")});
}

void build_conv_transpose(Module& self, const Placement& placement) {
  complete_sizes(self, "padding", 0);
  complete_sizes(self, "output_padding", 0);
  add_kernel(self, "in_channels", "out_channels", placement);
}

Array conv_transpose(const Module& self, const Array& x, const Sizes& output_padding) {
  const auto convolve = spatial_axes(self) == 1 ? conv_transpose1d : conv_transpose2d;
  return convolve(x, self.get("weight"), self.get("bias"),
                  {.stride = self.setting<Sizes>("stride"),
                   .padding = self.setting<Sizes>("padding"),
                   .output_padding = output_padding,
                   .groups = self.setting<int64_t>("groups"),
                   .dilation = self.setting<Sizes>("dilation")});
}

Array run_conv_transpose(const Module& self, const Array& x) {
  return conv_transpose(self, x, self.setting<Sizes>("output_padding"));
}

}  // namespace

Linear::Linear(int64_t in_features, int64_t out_features, bool bias, const Placement& placement)
    : Layer("Linear",
            {{"in_features", in_features}, {"out_features", out_features}, {"bias", bias}},
            placement) {}

Embedding::Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options,
                     const Placement& placement)
    : Layer("Embedding", embedding_settings(num_embeddings, embedding_dim, options), placement) {}

Settings ConvLayerOptions::with(Settings settings) const {
  return merged(std::move(settings), {{"stride", stride},
                                      {"padding", padding},
                                      {"dilation", dilation},
                                      {"groups", groups},
                                      {"bias", bias},
                                      {"padding_mode", padding_mode}});
}

Settings ConvTransposeLayerOptions::with(Settings settings) const {
  return merged(std::move(settings), {{"stride", stride},
                                      {"padding", padding},
                                      {"output_padding", output_padding},
                                      {"groups", groups},
                                      {"bias", bias},
                                      {"dilation", dilation}});
}

Array conv_transpose_to_size(const Module& layer, const Array& x, const Shape& output_size) {
  const Window window = window_of(layer);
  const size_t axes = window.size.size();
  if (output_size.size() != axes && output_size.size() != x.shape().size()) {
    fail<ValueError>("{}: output_size is {}. Give {} sizes, or the whole shape.", layer.kind(),
                     output_size, axes);
  }
  const Shape padding = sizes_setting(layer, "padding", 0);
  std::vector<int64_t> extra;
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t length = x.shape(static_cast<int>(axis) - static_cast<int>(axes));
    const int64_t stride = window.stride[axis];
    const int64_t least = (length - 1) * stride - 2 * padding[axis] + window.span(axis);
    const int64_t wanted = output_size[output_size.size() - axes + axis];
    if (wanted < least || wanted >= least + stride) {
      fail<ValueError>("{}: output_size is {}, but spatial axis {} of {} can give only {} to {}.",
                       layer.kind(), output_size, axis, x.shape(), least, least + stride - 1);
    }
    extra.push_back(wanted - least);
  }
  return conv_transpose(layer, x, extra);
}

LayerKinds weighted_kinds() {
  const Settings sizes = {
      {"in_channels", required}, {"out_channels", required}, {"kernel_size", required}};
  const Settings conv = ConvLayerOptions().with(sizes);
  const Settings transposed = ConvTransposeLayerOptions().with(sizes);
  return {
      {"Linear",
       {{"in_features", required}, {"out_features", required}, {"bias", true}},
       run_linear,
       build_linear,
       reset_by_fan_in},
      {"Embedding", embedding_settings(required, required, {}), run_embedding, build_embedding,
       reset_embedding},
      {"Conv1d", conv, run_conv<conv1d>, build_conv, reset_by_fan_in},
      {"Conv2d", conv, run_conv<conv2d>, build_conv, reset_by_fan_in},
      {"ConvTranspose1d", transposed, run_conv_transpose, build_conv_transpose, reset_by_fan_in},
      {"ConvTranspose2d", transposed, run_conv_transpose, build_conv_transpose, reset_by_fan_in},
  };
}

}  // namespace weft::nn
