#include "models/encoders/sentence_modules.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/format.h"
#include "models/encoders/encoder_layers.h"
#include "text/unicode.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

constexpr size_t most_modules = 64;

Array total(const Array& x, const Array& visible) { return sum(where(visible, x, 0), 1); }

/// Never 0, so that a text of no tokens gives zeros.
Array total_weight(const Array& weights) { return maximum(sum(astype(weights, f32), 1), 1e-9); }

/// 1, 2, 3, ... as (tokens, 1).
Array places(const Array& hidden) {
  return expand_dims(arange(hidden.shape(1), f32, hidden.device()) + 1, 1);
}

Array pool_first(const Array& hidden, const Array&) { return first_token(hidden); }

Array pool_max(const Array& hidden, const Array& visible) {
  return max(where(visible, hidden, -std::numeric_limits<double>::infinity()), 1);
}

Array pool_mean(const Array& hidden, const Array& visible) {
  return total(hidden, visible) / total_weight(visible);
}

Array pool_mean_sqrt(const Array& hidden, const Array& visible) {
  return total(hidden, visible) / sqrt(total_weight(visible));
}

Array pool_weighted(const Array& hidden, const Array& visible) {
  return total(hidden * places(hidden), visible) / total_weight(where(visible, places(hidden), 0));
}

Array pool_last(const Array& hidden, const Array& visible) {
  return total(hidden, places(hidden) == max(where(visible, places(hidden), 0), 1, true));
}

struct PoolingMode {
  std::string_view name;
  std::string_view flag;  ///< Older configs have one for each mode, and join them in this order.
  SentenceModules::Pooling pool;
};

constexpr std::array<PoolingMode, 6> pooling_modes{{
    {"cls", "pooling_mode_cls_token", pool_first},
    {"max", "pooling_mode_max_tokens", pool_max},
    {"mean", "pooling_mode_mean_tokens", pool_mean},
    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", pool_mean_sqrt},
    {"weightedmean", "pooling_mode_weightedmean_tokens", pool_weighted},
    {"lasttoken", "pooling_mode_lasttoken", pool_last},
}};

Array unit_length(const Array& x) { return x / maximum(sqrt(sum(x * x, -1, true)), 1e-12); }

/// "Tanh" of "torch.nn.modules.activation.Tanh".
std::string_view class_name(std::string_view path) { return path.substr(path.rfind('.') + 1); }

Activation read_dense_activation(const io::Json& config) {
  const auto name = class_name(config.get<std::string_view>("activation_function", "Tanh"));
  if (name == "Tanh") return weft::tanh;
  if (name == "Identity") return [](const Array& x) { return x; };
  if (name == "ReLU") return nn::relu;
  if (name == "Sigmoid") return nn::sigmoid;
  if (name == "GELU") return [](const Array& x) { return nn::gelu(x); };
  config["activation_function"].reject(weft::format("is {}, which Weft does not support", name));
}

}  // namespace

SentenceModules::SentenceModules(io::ModelFiles& files, int64_t width) : dimension_(width) {
  const auto modules = files.find_json("modules.json");
  if (!modules) {
    poolings_ = {pool_mean};
    return;
  }
  if (const auto config = files.find_json("sentence_bert_config.json")) {
    lower_case_ = config->get("do_lower_case", false);
    if (config->find("max_seq_length")) max_length_ = read_size(*config, "max_seq_length", 0);
  }
  const auto settings = files.find_json("config_sentence_transformers.json");
  if (const auto name = settings ? settings->find("default_prompt_name") : std::nullopt) {
    prompt_ = (*settings)["prompts"].get<std::string>(name->as<std::string_view>());
  }
  read_modules(*modules, files);
  if (settings && settings->find("truncate_dim")) {
    dimension_ = std::min(dimension_, read_size(*settings, "truncate_dim", 0));
    steps_.emplace_back([kept = dimension_](const Array& x) { return slice(x, 1, 0, kept); });
  }
}

void SentenceModules::read_modules(const io::Json& list, io::ModelFiles& files) {
  const std::vector<io::Json> modules = list.items(most_modules);
  for (size_t index = 0; index < modules.size(); ++index) {
    const io::Json& entry = modules[index];
    const auto type = entry.get<std::string_view>("type");
    const auto kind = type.starts_with("sentence_transformers.") ? class_name(type) : type;
    const auto folder = std::string(entry.get<std::string_view>("path", ""));
    if (index == 0 && kind == "Transformer") {
      require_setting<std::string_view>(entry, "path", "");
    } else if (index == 1 && kind == "Pooling") {
      read_pooling(files.json(folder + "/config.json"));
    } else if (index > 1 && kind == "Dense") {
      read_dense(folder, files);
    } else if (index > 1 && kind == "Normalize") {
      steps_.emplace_back(unit_length);
    } else {
      entry["type"].reject(weft::format(
          "is \"{}\". Weft follows a Transformer, a Pooling, and then Dense and Normalize", type));
    }
  }
  if (poolings_.empty()) list.reject("has no Pooling module");
}

void SentenceModules::read_pooling(const io::Json& config) {
  if (!prompt_.empty()) require_setting(config, "include_prompt", true);
  if (const auto names = config.find("pooling_mode")) {
    for (const io::Json& name :
         names->is_array() ? names->items(most_modules) : std::vector{*names}) {
      const auto mode =
          std::ranges::find(pooling_modes, name.as<std::string_view>(), &PoolingMode::name);
      if (mode == pooling_modes.end()) name.reject("is not a pooling mode that Weft knows");
      poolings_.push_back(mode->pool);
    }
  } else {
    for (const PoolingMode& mode : pooling_modes) {
      if (config.get(mode.flag, false)) poolings_.push_back(mode.pool);
    }
  }
  if (poolings_.empty()) poolings_ = {pool_mean};
  dimension_ *= std::ssize(poolings_);
}

void SentenceModules::read_dense(const std::string& folder, io::ModelFiles& files) {
  const auto config = files.json(folder + "/config.json");
  require_setting(config, "use_residual", false);
  require_setting<std::string_view>(config, "module_input_name", "sentence_embedding");
  require_setting<std::string_view>(config, "module_output_name", "sentence_embedding");
  const Activation activation = read_dense_activation(config);
  const Shape shape{read_size(config, "out_features", dimension_), dimension_};
  const auto layer = std::make_shared<Affine>();
  const auto load = [layer, shape, has_bias = config.get("bias", true)](const Weights& weights) {
    *layer = has_bias ? weights.affine("linear", shape)
                      : Affine{weights.get("linear.weight", shape), {}};
  };
  weight_sets_.push_back({.file = folder + "/model.safetensors", .load = load});
  steps_.emplace_back([=](const Array& x) { return activation(project(x, *layer)); });
  dimension_ = shape[0];
}

std::string SentenceModules::prepare(std::string_view text) const {
  std::string whole = prompt_ + std::string(text);
  return lower_case_ ? text::to_lower(whole) : whole;
}

Array SentenceModules::operator()(const Array& hidden, const Array& visible) const {
  std::vector<Array> parts;
  parts.reserve(poolings_.size());
  for (const Pooling pool : poolings_) {
    parts.push_back(pool(astype(hidden, f32), expand_dims(visible, 2)));
  }
  Array x = parts.size() == 1 ? parts.front() : concat(parts, 1);
  for (const auto& step : steps_) x = step(x);
  return x;
}

}  // namespace weft::models
