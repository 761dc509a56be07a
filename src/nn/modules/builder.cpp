#include "weft/nn/builder.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "nn/modules/kinds.h"

namespace weft::nn {
namespace {

/// What a family of layers takes from its input.
struct Inference {
  std::string_view family;
  /// The setting that is the size of `axis`, if there is one.
  std::string_view setting;
  int axis = 1;
  /// Its kinds end in "1d" and "2d".
  bool spatial = true;
};

constexpr std::array<Inference, 15> inferences{{
    {"Conv", "in_channels"},
    {"ConvTranspose", "in_channels"},
    {"MaxPool", ""},
    {"AvgPool", ""},
    {"AdaptiveAvgPool", ""},
    {"AdaptiveMaxPool", ""},
    {"BatchNorm", "num_features"},
    {"InstanceNorm", "num_features"},
    {"GroupNorm", "num_channels", 1, false},
    {"Linear", "in_features", -1, false},
    {"LayerNorm", "normalized_shape", -1, false},
    {"RMSNorm", "normalized_shape", -1, false},
    {"MultiheadAttention", "embed_dim", -1, false},
    {"SelfAttention", "embed_dim", -1, false},
    {"TransformerEncoderLayer", "d_model", -1, false},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 14> activations{{
    {"relu", "ReLU"},
    {"relu6", "ReLU6"},
    {"leaky_relu", "LeakyReLU"},
    {"elu", "ELU"},
    {"gelu", "GELU"},
    {"sigmoid", "Sigmoid"},
    {"tanh", "Tanh"},
    {"silu", "SiLU"},
    {"mish", "Mish"},
    {"softplus", "Softplus"},
    {"hardsigmoid", "Hardsigmoid"},
    {"hardswish", "Hardswish"},
    {"softmax", "Softmax"},
    {"log_softmax", "LogSoftmax"},
}};

const Inference* inference_for(std::string_view kind) {
  if (kind.ends_with("1d") || kind.ends_with("2d")) kind.remove_suffix(2);
  const auto found = std::ranges::find(inferences, kind, &Inference::family);
  return found == inferences.end() ? nullptr : &*found;
}

bool takes_sequences(const Inference* inference) {
  return inference != nullptr &&
         (inference->setting == "embed_dim" || inference->setting == "d_model");
}

/// Attention would run across the samples of the batch, and the shapes would not show it.
void require_batch_first(Module& module) {
  const bool is_stack = module.kind() == "TransformerEncoder";
  for (const Module* part : is_stack ? module.modules() : std::vector{&module}) {
    if (!takes_sequences(inference_for(part->Module::kind()))) continue;
    if (!part->setting<bool>("batch_first")) {
      fail<ValueError>("The input has its batch first. Give the layer batch_first=True.");
    }
  }
}

/// Layers take an input with no batch too, so they would mistake the batch for something else.
void require_batch(std::string_view kind, const Shape& input) {
  const Inference* inference = inference_for(kind);
  if (inference == nullptr) return;
  if (takes_sequences(inference)) {
    if (input.size() != 3) fail<ValueError>("It needs an input of (batch, length, size).");
  } else if (kind.ends_with("2d")) {
    if (input.size() != 4)
      fail<ValueError>("It needs an input of (batch, channels, height, width).");
  } else if (kind.ends_with("1d") && kind != "BatchNorm1d") {
    if (input.size() != 3) fail<ValueError>("It needs an input of (batch, channels, length).");
  }
}

/// Puts a module in eval mode while it lives, and then puts back its modes and its arrays.
class Rehearsal {
 public:
  explicit Rehearsal(Module& module) {
    for (Module* part : module.modules()) {
      modes_.emplace_back(part, part->training());
      for (const Module::Member& member : part->members()) {
        values_.emplace_back(member.variable, member.variable.get());
      }
    }
    module.eval();
  }
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() {
    for (const auto& [part, mode] : modes_) part->set_training(mode);
    for (const auto& [variable, value] : values_) variable.set(value);
  }

 private:
  std::vector<std::pair<Module*, bool>> modes_;
  std::vector<std::pair<Variable, Array>> values_;
};

/// 1234567 as "1,234,567".
std::string with_commas(int64_t count) {
  if (count < 1000) return std::to_string(count);
  return weft::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

}  // namespace

ModelBuilder::ModelBuilder(const Shape& input_shape, Placement placement)
    : input_shape_(input_shape), placement_(std::move(placement)) {
  if (input_shape.size() < 2 || *std::ranges::min_element(input_shape) < 1) {
    fail<ValueError>("ModelBuilder: the input shape is {}. Give positive sizes, the batch first.",
                     input_shape);
  }
}

const Shape& ModelBuilder::output_shape() const {
  return steps_.empty() ? input_shape_ : steps_.back().output_shape;
}

std::string ModelBuilder::describe_next(std::string_view kind) const {
  return weft::format("ModelBuilder: layer {} ({}), on an input of shape {}: ", steps_.size(), kind,
                      output_shape());
}

void ModelBuilder::explaining(std::string_view kind, const std::function<void()>& work) const {
  const std::string place = describe_next(kind);
  try {
    work();
  } catch (const TypeError& error) {
    throw TypeError(place + error.what());
  } catch (const ValueError& error) {
    throw ValueError(place + error.what());
  } catch (const IndexError& error) {
    throw ValueError(place + error.what());
  }
}

Layer ModelBuilder::infer(std::string_view kind, const Settings& settings) const {
  const Shape& input = output_shape();
  const Inference* inference = inference_for(kind);
  std::string name(kind);
  if (inference != nullptr && inference->spatial && kind == inference->family) {
    name += input.size() > 3 ? "2d" : "1d";
  }
  std::optional<Layer> layer;
  explaining(name, [&] {
    require_batch(name, input);
    Settings inferred;
    if (inference != nullptr && !inference->setting.empty()) {
      if (input.size() < 2) fail<ValueError>("It needs an axis besides the batch.");
      inferred.emplace_back(inference->setting, inference->axis < 0 ? input.back() : input[1]);
    }
    // By PyTorch's defaults, these would work along the batch.
    if (takes_sequences(inference)) inferred.emplace_back("batch_first", true);
    if (name.ends_with("Softmax")) inferred.emplace_back("dim", -1);
    if (name == "Linear" && input.size() > 3 &&
        std::ranges::count(settings, "in_features", &Settings::value_type::first) == 0) {
      fail<ValueError>("Flatten the input first, or give in_features to act on its last axis.");
    }
    layer.emplace(name, merged(inferred, settings), placement_);
  });
  return *std::move(layer);
}

ModelBuilder& ModelBuilder::activation(std::string_view name, const Settings& settings) {
  std::vector<std::string> names;
  for (const auto& [function, kind] : activations) {
    if (function == name || kind == name) return add(kind, settings);
    names.emplace_back(function);
  }
  fail<ValueError>("ModelBuilder: layer {}: there is no activation \"{}\". Use one of: {}.",
                   steps_.size(), name, join(names));
}

ModelBuilder& ModelBuilder::add(const ModulePtr& module) {
  if (module == nullptr) fail<ValueError>("ModelBuilder: layer {} is null.", steps_.size());
  explaining(module->kind(), [&] {
    const std::string kind = module->Module::kind();
    require_batch(kind, output_shape());
    require_batch_first(*module);
    const DType dtype = kind == "Embedding" ? i64 : placement_.dtype;
    const Array input = blank(output_shape(), {placement_.device, dtype});
    const Rehearsal rehearsal(*module);
    steps_.push_back({module, module->forward(input).shape()});  // lazy, so nothing runs
  });
  return *this;
}

ModelBuilder& ModelBuilder::add(std::string_view kind, const Settings& settings) {
  return add(infer(kind, settings));
}

ModelBuilder& ModelBuilder::linear(int64_t out_features, bool bias) {
  return add("Linear", {{"out_features", out_features}, {"bias", bias}});
}

ModelBuilder& ModelBuilder::embedding(int64_t num_embeddings, int64_t embedding_dim) {
  return add("Embedding", {{"num_embeddings", num_embeddings}, {"embedding_dim", embedding_dim}});
}

ModelBuilder& ModelBuilder::conv1d(int64_t out_channels, const Sizes& kernel_size,
                                   const ConvLayerOptions& options) {
  return add("Conv1d",
             options.with({{"out_channels", out_channels}, {"kernel_size", kernel_size}}));
}

ModelBuilder& ModelBuilder::conv2d(int64_t out_channels, const Sizes& kernel_size,
                                   const ConvLayerOptions& options) {
  return add("Conv2d",
             options.with({{"out_channels", out_channels}, {"kernel_size", kernel_size}}));
}

ModelBuilder& ModelBuilder::max_pool(const Sizes& kernel_size, const MaxPoolOptions& options) {
  return add("MaxPool", detail::pool_settings(kernel_size, options));
}

ModelBuilder& ModelBuilder::avg_pool(const Sizes& kernel_size, const AvgPoolOptions& options) {
  return add("AvgPool", detail::pool_settings(kernel_size, options));
}

ModelBuilder& ModelBuilder::adaptive_avg_pool(const Sizes& output_size) {
  return add("AdaptiveAvgPool", {{"output_size", output_size}});
}

ModelBuilder& ModelBuilder::batch_norm(const ChannelNormOptions& options) {
  return add("BatchNorm", options.with({}));
}

ModelBuilder& ModelBuilder::instance_norm(const ChannelNormOptions& options) {
  return add("InstanceNorm", options.with({}));
}

ModelBuilder& ModelBuilder::group_norm(int64_t num_groups) {
  return add("GroupNorm", {{"num_groups", num_groups}});
}

ModelBuilder& ModelBuilder::attention(int64_t num_heads, bool is_causal, const HeadOptions& heads) {
  return add("SelfAttention", heads.with({{"num_heads", num_heads}, {"is_causal", is_causal}}));
}

ModelBuilder& ModelBuilder::transformer(int64_t nhead, TransformerOptions options) {
  options.batch_first = true;
  return add("TransformerEncoderLayer", options.with({{"nhead", nhead}}));
}

Sequential ModelBuilder::build() const {
  Sequential model;
  for (const Step& step : steps_) model.append(step.layer);
  return model;
}

std::string ModelBuilder::summary() const {
  using Row = std::array<std::string, 5>;
  std::vector<Row> rows{{"#", "Layer", "Output shape", "Parameters", "Settings"},
                        {"", "Input", weft::to_string(input_shape_), "", ""}};
  for (size_t i = 0; i < steps_.size(); ++i) {
    const auto& [layer, shape] = steps_[i];
    rows.push_back({std::to_string(i), layer->kind(), weft::to_string(shape),
                    with_commas(layer->parameter_count()), layer->extra_repr()});
  }
  std::array<size_t, 4> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    text += weft::format("{:>{}}  {:<{}}  {:<{}}  {:>{}}  {}", row[0], widths[0], row[1], widths[1],
                         row[2], widths[2], row[3], widths[3], row[4]);
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text + "Total parameters: " + with_commas(build().parameter_count());
}

}  // namespace weft::nn
