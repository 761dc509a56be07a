#pragma once

// The layers of torch.nn, with their arguments, defaults, initial values and state-dict keys.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/nn/convolution.h"
#include "weft/nn/functional.h"
#include "weft/nn/module.h"
#include "weft/nn/pooling.h"

namespace weft::nn {

struct LayerKind;

/// Where a layer's parameters are made: by default on the default device.
struct Placement {
  std::optional<Device> device = {};
  DType dtype = f32;
};

/// One of Weft's own layers. All that it knows is in its settings and members, so the classes below
/// only spell its arguments, and other languages make it by name:
/// `Layer("Linear", {{"in_features", 3}, {"out_features", 4}})`.
class Layer : public Module {
 public:
  /// Settings that are left out take their defaults.
  explicit Layer(std::string_view kind, const Settings& settings = {},
                 const Placement& placement = {});

  Array forward(const Array& x) const override;
  /// The settings that differ from their defaults.
  std::string extra_repr() const override;

  /// Draws the initial values anew, and restarts running statistics.
  void reset_parameters() const;
  /// A copy with variables of its own. The modules that it holds must be layers too.
  Layer clone() const;

 private:
  friend struct Access;

  Layer(const LayerKind& kind, const Settings& settings);

  const LayerKind* kind_;
};

namespace detail {

/// A name as a template's argument, which lets layers with the same arguments share a class.
template <size_t size>
struct LayerName {
  constexpr LayerName(const char (&name)[size]) {
    for (size_t i = 0; i < size; ++i) text[i] = name[i];
  }
  char text[size] = {};
};

Settings pool_settings(const Sizes& kernel_size, const MaxPoolOptions& options);
Settings pool_settings(const Sizes& kernel_size, const AvgPoolOptions& options);

}  // namespace detail

// Activations and shapes

template <detail::LayerName name>
struct PlainLayer : Layer {
  PlainLayer() : Layer(name.text) {}
};
using Identity = PlainLayer<"Identity">;
using ReLU = PlainLayer<"ReLU">;
using ReLU6 = PlainLayer<"ReLU6">;
using Sigmoid = PlainLayer<"Sigmoid">;
using Tanh = PlainLayer<"Tanh">;
using SiLU = PlainLayer<"SiLU">;
using Mish = PlainLayer<"Mish">;
using Hardsigmoid = PlainLayer<"Hardsigmoid">;
using Hardswish = PlainLayer<"Hardswish">;

struct LeakyReLU : Layer {
  explicit LeakyReLU(double negative_slope = 0.01)
      : Layer("LeakyReLU", {{"negative_slope", negative_slope}}) {}
};

struct ELU : Layer {
  explicit ELU(double alpha = 1) : Layer("ELU", {{"alpha", alpha}}) {}
};

struct GELU : Layer {
  explicit GELU(const std::string& approximate = "none")
      : Layer("GELU", {{"approximate", approximate}}) {}
};

struct Softplus : Layer {
  explicit Softplus(double beta = 1, double threshold = 20)
      : Layer("Softplus", {{"beta", beta}, {"threshold", threshold}}) {}
};

template <detail::LayerName name>
struct SoftmaxLayer : Layer {
  explicit SoftmaxLayer(std::optional<int> dim = {}) : Layer(name.text, {{"dim", dim}}) {}
};
using Softmax = SoftmaxLayer<"Softmax">;
using LogSoftmax = SoftmaxLayer<"LogSoftmax">;

struct Dropout : Layer {
  explicit Dropout(double p = 0.5) : Layer("Dropout", {{"p", p}}) {}
};

struct Flatten : Layer {
  explicit Flatten(int start_dim = 1, int end_dim = -1)
      : Layer("Flatten", {{"start_dim", start_dim}, {"end_dim", end_dim}}) {}
};

struct Upsample : Layer {
  explicit Upsample(const InterpolateOptions& options);
};

// Products and lookups

struct Linear : Layer {
  Linear(int64_t in_features, int64_t out_features, bool bias = true,
         const Placement& placement = {});
};

struct EmbeddingOptions {
  /// This row starts as zeros.
  std::optional<int64_t> padding_idx = {};
  /// Rows that are looked up are first scaled down to this norm, in the weight itself.
  std::optional<double> max_norm = {};
  double norm_type = 2;
};

struct Embedding : Layer {
  Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options = {},
            const Placement& placement = {});
};

// Convolutions

struct ConvLayerOptions {
  Sizes stride = 1;
  Padding padding = 0;
  Sizes dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  /// "zeros", "reflect", "replicate" or "circular".
  std::string padding_mode = "zeros";

  /// `settings`, and these options after them.
  Settings with(Settings settings) const;
};

struct ConvTransposeLayerOptions {
  Sizes stride = 1;
  Sizes padding = 0;
  Sizes output_padding = 0;
  int64_t groups = 1;
  bool bias = true;
  Sizes dilation = 1;

  /// `settings`, and these options after them.
  Settings with(Settings settings) const;
};

template <detail::LayerName name, class Options>
struct ConvLayer : Layer {
  ConvLayer(int64_t in_channels, int64_t out_channels, const Sizes& kernel_size,
            const Options& options = {}, const Placement& placement = {})
      : Layer(name.text,
              options.with({{"in_channels", in_channels},
                            {"out_channels", out_channels},
                            {"kernel_size", kernel_size}}),
              placement) {}
};
using Conv1d = ConvLayer<"Conv1d", ConvLayerOptions>;
using Conv2d = ConvLayer<"Conv2d", ConvLayerOptions>;
using ConvTranspose1d = ConvLayer<"ConvTranspose1d", ConvTransposeLayerOptions>;
using ConvTranspose2d = ConvLayer<"ConvTranspose2d", ConvTransposeLayerOptions>;

/// Runs a ConvTranspose layer with the output padding that gives the spatial sizes at the end of
/// `output_size`.
Array conv_transpose_to_size(const Module& layer, const Array& x, const Shape& output_size);

// Pooling

template <detail::LayerName name, class Options>
struct PoolLayer : Layer {
  explicit PoolLayer(const Sizes& kernel_size, const Options& options = {})
      : Layer(name.text, detail::pool_settings(kernel_size, options)) {}
};
using MaxPool1d = PoolLayer<"MaxPool1d", MaxPoolOptions>;
using MaxPool2d = PoolLayer<"MaxPool2d", MaxPoolOptions>;
using AvgPool1d = PoolLayer<"AvgPool1d", AvgPoolOptions>;
using AvgPool2d = PoolLayer<"AvgPool2d", AvgPoolOptions>;

template <detail::LayerName name>
struct AdaptivePoolLayer : Layer {
  explicit AdaptivePoolLayer(const Sizes& output_size)
      : Layer(name.text, {{"output_size", output_size}}) {}
};
using AdaptiveAvgPool1d = AdaptivePoolLayer<"AdaptiveAvgPool1d">;
using AdaptiveAvgPool2d = AdaptivePoolLayer<"AdaptiveAvgPool2d">;
using AdaptiveMaxPool1d = AdaptivePoolLayer<"AdaptiveMaxPool1d">;
using AdaptiveMaxPool2d = AdaptivePoolLayer<"AdaptiveMaxPool2d">;

template <detail::LayerName name>
struct GlobalPoolLayer : Layer {
  explicit GlobalPoolLayer(bool keepdims = false) : Layer(name.text, {{"keepdims", keepdims}}) {}
};
using GlobalAvgPool = GlobalPoolLayer<"GlobalAvgPool">;
using GlobalMaxPool = GlobalPoolLayer<"GlobalMaxPool">;

// Norms

struct ChannelNormOptions {
  double eps = 1e-5;
  /// With none, a batch norm keeps the plain average of all batches.
  std::optional<double> momentum = 0.1;
  /// By default, these two are true for batch norm and false for instance norm.
  std::optional<bool> affine = {};
  std::optional<bool> track_running_stats = {};

  /// `settings`, and these options after them.
  Settings with(Settings settings) const;
};

template <detail::LayerName name>
struct ChannelNormLayer : Layer {
  explicit ChannelNormLayer(int64_t num_features, const ChannelNormOptions& options = {},
                            const Placement& placement = {})
      : Layer(name.text, options.with({{"num_features", num_features}}), placement) {}
};
using BatchNorm1d = ChannelNormLayer<"BatchNorm1d">;
using BatchNorm2d = ChannelNormLayer<"BatchNorm2d">;
using InstanceNorm1d = ChannelNormLayer<"InstanceNorm1d">;
using InstanceNorm2d = ChannelNormLayer<"InstanceNorm2d">;

struct GroupNorm : Layer {
  GroupNorm(int64_t num_groups, int64_t num_channels, double eps = 1e-5, bool affine = true,
            const Placement& placement = {});
};

struct LayerNorm : Layer {
  explicit LayerNorm(const Sizes& normalized_shape, double eps = 1e-5,
                     bool elementwise_affine = true, bool bias = true,
                     const Placement& placement = {});
};

struct RMSNorm : Layer {
  explicit RMSNorm(const Sizes& normalized_shape, std::optional<double> eps = {},
                   bool elementwise_affine = true, const Placement& placement = {});
};

}  // namespace weft::nn
