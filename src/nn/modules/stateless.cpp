// The layers with no parameters: activations, shapes and pooling.

#include "nn/modules/kinds.h"

namespace weft::nn {
namespace {

using Self = const Module&;
using Input = const Array&;

template <Array (*function)(Input)>
Array plain(Self /*self*/, Input x) {
  return function(x);
}

template <auto function>
Array along_dim(Self self, Input x) {
  return function(x, self.optional_setting<int>("dim"));
}

Array upsample(Self self, Input x) {
  const auto factors = self.optional_setting<std::vector<double>>("scale_factor");
  const auto recompute = self.optional_setting<bool>("recompute_scale_factor");
  return interpolate(x, {.size = self.optional_setting<Sizes>("size"),
                         .scale_factor = factors.value_or(std::vector<double>()),
                         .mode = self.setting<std::string>("mode"),
                         .align_corners = self.optional_setting<bool>("align_corners"),
                         .recompute_scale_factor = recompute.value_or(false),
                         .antialias = self.setting<bool>("antialias")});
}

template <auto pool>
Array max_pool(Self self, Input x) {
  return pool(x, self.setting<Sizes>("kernel_size"),
              {.stride = self.optional_setting<Sizes>("stride"),
               .padding = self.setting<Sizes>("padding"),
               .dilation = self.setting<Sizes>("dilation"),
               .ceil_mode = self.setting<bool>("ceil_mode")});
}

template <auto pool>
Array avg_pool(Self self, Input x) {
  return pool(x, self.setting<Sizes>("kernel_size"),
              {.stride = self.optional_setting<Sizes>("stride"),
               .padding = self.setting<Sizes>("padding"),
               .ceil_mode = self.setting<bool>("ceil_mode"),
               .count_include_pad = self.setting<bool>("count_include_pad"),
               .divisor_override = self.optional_setting<int64_t>("divisor_override")});
}

void complete_stride(Module& self, const Placement& /*placement*/) {
  if (self.setting("stride").empty()) self.set_setting("stride", self.setting("kernel_size"));
}

template <auto pool>
Array adaptive_pool(Self self, Input x) {
  return pool(x, self.optional_setting<Sizes>("output_size").value_or(same_size));
}

template <auto pool>
Array global_pool(Self self, Input x) {
  return pool(x, self.setting<bool>("keepdims"));
}

Settings upsample_settings(const InterpolateOptions& options) {
  return {{"size", options.size},
          {"scale_factor", options.scale_factor.empty() ? Setting() : options.scale_factor},
          {"mode", options.mode},
          {"align_corners", options.align_corners},
          {"recompute_scale_factor", options.recompute_scale_factor ? true : Setting()},
          {"antialias", options.antialias}};
}

}  // namespace

Upsample::Upsample(const InterpolateOptions& options)
    : Layer("Upsample", upsample_settings(options)) {}

Settings detail::pool_settings(const Sizes& kernel_size, const MaxPoolOptions& options) {
  return {{"kernel_size", kernel_size},
          {"stride", options.stride},
          {"padding", options.padding},
          {"dilation", options.dilation},
          {"ceil_mode", options.ceil_mode}};
}

Settings detail::pool_settings(const Sizes& kernel_size, const AvgPoolOptions& options) {
  return {{"kernel_size", kernel_size},
          {"stride", options.stride},
          {"padding", options.padding},
          {"ceil_mode", options.ceil_mode},
          {"count_include_pad", options.count_include_pad},
          {"divisor_override", options.divisor_override}};
}

LayerKinds stateless_kinds() {
  const Settings kernel = {{"kernel_size", required}};
  const Settings maximum = merged(detail::pool_settings(1, MaxPoolOptions()), kernel);
  const Settings average = merged(detail::pool_settings(1, AvgPoolOptions()), kernel);
  const Settings adaptive = {{"output_size", required}};
  return {
      {"Identity", {}, [](Self, Input x) { return x; }},
      {"ReLU", {}, plain<relu>},
      {"ReLU6", {}, plain<relu6>},
      {"Sigmoid", {}, plain<sigmoid>},
      {"Tanh", {}, plain<tanh>},
      {"SiLU", {}, plain<silu>},
      {"Mish", {}, plain<mish>},
      {"Hardsigmoid", {}, plain<hardsigmoid>},
      {"Hardswish", {}, plain<hardswish>},
      {"LeakyReLU",
       {{"negative_slope", 0.01}},
       [](Self self, Input x) { return leaky_relu(x, self.setting<double>("negative_slope")); }},
      {"ELU",
       {{"alpha", 1.0}},
       [](Self self, Input x) { return elu(x, self.setting<double>("alpha")); }},
      {"GELU",
       {{"approximate", "none"}},
       [](Self self, Input x) { return gelu(x, self.setting<std::string>("approximate")); }},
      {"Softplus",
       {{"beta", 1.0}, {"threshold", 20.0}},
       [](Self self, Input x) {
         return softplus(x, self.setting<double>("beta"), self.setting<double>("threshold"));
       }},
      {"Softmax", {{"dim", {}}}, along_dim<softmax>},
      {"LogSoftmax", {{"dim", {}}}, along_dim<log_softmax>},
      {"Dropout",
       {{"p", 0.5}},
       [](Self self, Input x) { return dropout(x, self.setting<double>("p"), self.training()); },
       [](Module& self, const Placement&) { require_probability(self, "p"); }},
      {"Flatten",
       {{"start_dim", 1}, {"end_dim", -1}},
       [](Self self, Input x) {
         return flatten(x, self.setting<int>("start_dim"), self.setting<int>("end_dim"));
       }},
      {"Upsample", upsample_settings({}), upsample},
      {"MaxPool1d", maximum, max_pool<max_pool1d>, complete_stride},
      {"MaxPool2d", maximum, max_pool<max_pool2d>, complete_stride},
      {"AvgPool1d", average, avg_pool<avg_pool1d>, complete_stride},
      {"AvgPool2d", average, avg_pool<avg_pool2d>, complete_stride},
      {"AdaptiveAvgPool1d", adaptive, adaptive_pool<adaptive_avg_pool1d>},
      {"AdaptiveAvgPool2d", adaptive, adaptive_pool<adaptive_avg_pool2d>},
      {"AdaptiveMaxPool1d", adaptive, adaptive_pool<adaptive_max_pool1d>},
      {"AdaptiveMaxPool2d", adaptive, adaptive_pool<adaptive_max_pool2d>},
      {"GlobalAvgPool", {{"keepdims", false}}, global_pool<global_avg_pool>},
      {"GlobalMaxPool", {{"keepdims", false}}, global_pool<global_max_pool>},
  };
}

}  // namespace weft::nn
