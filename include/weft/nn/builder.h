#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/nn/transformer.h"

namespace weft::nn {

/// Builds a Sequential layer by layer, and infers each layer's input size from the one before.
/// A layer that does not fit raises at once, naming its number and kind, and is not added.
///
///     auto model = ModelBuilder({1, 3, 32, 32}).conv2d(8, 3).relu().flatten().linear(10).build();
class ModelBuilder {
 public:
  struct Step {
    ModulePtr layer;
    Shape output_shape;
  };

  /// The first axis of `input_shape` is the batch, of any size. Images are (batch, channels,
  /// spatial axes...), and sequences are (batch, length, size).
  explicit ModelBuilder(const Shape& input_shape, Placement placement = {});

  /// Any of Weft's layers, by name. Its input size is inferred, unless it is among the settings.
  /// A name without its "1d" or "2d", such as "MaxPool", takes that from the input.
  ModelBuilder& add(std::string_view kind, const Settings& settings = {});
  /// Any module. Its `forward` is called in eval mode, to learn the shape of its result.
  ModelBuilder& add(const ModulePtr& module);
  template <std::derived_from<Module> T>
  ModelBuilder& add(T module) {
    return add(ModulePtr(share(std::move(module))));
  }

  ModelBuilder& linear(int64_t out_features, bool bias = true);
  ModelBuilder& embedding(int64_t num_embeddings, int64_t embedding_dim);
  ModelBuilder& conv1d(int64_t out_channels, const Sizes& kernel_size,
                       const ConvLayerOptions& options = {});
  ModelBuilder& conv2d(int64_t out_channels, const Sizes& kernel_size,
                       const ConvLayerOptions& options = {});

  ModelBuilder& max_pool(const Sizes& kernel_size, const MaxPoolOptions& options = {});
  ModelBuilder& avg_pool(const Sizes& kernel_size, const AvgPoolOptions& options = {});
  ModelBuilder& adaptive_avg_pool(const Sizes& output_size);
  ModelBuilder& global_avg_pool() { return add("GlobalAvgPool"); }
  ModelBuilder& global_max_pool() { return add("GlobalMaxPool"); }

  /// `name` is the function's: "relu", "leaky_relu", "softmax" (of the last axis) and so on.
  ModelBuilder& activation(std::string_view name, const Settings& settings = {});
  ModelBuilder& relu() { return activation("relu"); }
  ModelBuilder& gelu() { return activation("gelu"); }

  ModelBuilder& batch_norm(const ChannelNormOptions& options = {});
  ModelBuilder& instance_norm(const ChannelNormOptions& options = {});
  ModelBuilder& group_norm(int64_t num_groups);
  /// These two normalise the last axis.
  ModelBuilder& layer_norm() { return add("LayerNorm"); }
  ModelBuilder& rms_norm() { return add("RMSNorm"); }

  /// Self-attention, with the parameters of MultiheadAttention.
  ModelBuilder& attention(int64_t num_heads, bool is_causal = false, const HeadOptions& heads = {});
  /// A TransformerEncoderLayer, always with the batch first.
  ModelBuilder& transformer(int64_t nhead, TransformerOptions options = {});

  ModelBuilder& dropout(double p = 0.5) { return add(Dropout(p)); }
  ModelBuilder& flatten() { return add(Flatten()); }

  const std::vector<Step>& layers() const { return steps_; }
  const Shape& output_shape() const;
  /// A table of the layers, with their settings, output shapes and parameter counts.
  std::string summary() const;
  /// The model holds the builder's own layers, not copies.
  Sequential build() const;

 private:
  friend struct Access;

  /// How an error in the next layer starts: "ModelBuilder: layer 2 (Linear), on an input of...".
  std::string describe_next(std::string_view kind) const;
  Layer infer(std::string_view kind, const Settings& settings) const;
  /// Runs `work`, and puts `describe_next` in front of its errors.
  void explaining(std::string_view kind, const std::function<void()>& work) const;

  Shape input_shape_;
  Placement placement_;
  std::vector<Step> steps_;
};

}  // namespace weft::nn
