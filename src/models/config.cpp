#include "models/config.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "core/format.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

Array tanh_gelu(const Array& x) { return nn::gelu(x, "tanh"); }

struct NamedActivation {
  std::string_view name;
  Activation function;
};

constexpr std::array<NamedActivation, 8> activations{{
    {"silu", nn::silu},
    {"swish", nn::silu},
    {"relu", nn::relu},
    {"gelu", [](const Array& x) { return nn::gelu(x); }},
    {"gelu_new", tanh_gelu},
    {"gelu_fast", tanh_gelu},
    {"gelu_pytorch_tanh", tanh_gelu},
    {"quick_gelu", [](const Array& x) { return x * nn::sigmoid(1.702 * x); }},
}};

int64_t as_size(const io::Json& value, int64_t most = INT32_MAX) {
  const auto size = value.as<int64_t>();
  if (size <= 0) value.reject(weft::format("is {}, but must be positive", size));
  if (size > most) value.reject(weft::format("is {}, but must be at most {}", size, most));
  return size;
}

int64_t as_side(const io::Json& value) { return as_size(value, max_input_side); }

/// A bare model counts, since its embedding can be its output layer.
bool generates_text(const io::Json& architecture) {
  const auto name = architecture.as<std::string_view>();
  return name.ends_with("ForCausalLM") || name.ends_with("Model");
}

void refuse_other_tasks(const io::Json& architectures) {
  const auto names = architectures.items();
  if (names.empty() || std::ranges::any_of(names, generates_text)) return;
  architectures.reject(weft::format("is \"{}\", which does not generate text",
                                    names.front().as<std::string_view>()));
}

/// One id or a list of them. Published configs use -1 for none.
std::vector<int32_t> read_tokens(const io::Json& config, const io::Json& generation,
                                 std::string_view key) {
  auto value = generation.find(key);
  if (!value) value = config.find(key);
  if (!value) return {};
  std::vector<int32_t> tokens;
  for (const io::Json& id : value->is_array() ? value->items() : std::vector{*value}) {
    if (id.as<int>() >= 0) tokens.push_back(id.as<int>());
  }
  return tokens;
}

}  // namespace

bool mentions(const io::Json& config, std::string_view key) {
  return std::ranges::any_of(config.members(),
                             [key](const auto& member) { return member.first == key; });
}

int64_t read_size(const io::Json& config, std::string_view key, int64_t fallback, int64_t most) {
  const auto value = config.find(key);
  return value ? as_size(*value, most) : fallback;
}

std::vector<int64_t> read_sizes(const io::Json& config, std::string_view key,
                                std::vector<int64_t> fallback) {
  const auto list = config.find(key);
  if (!list) return fallback;
  std::vector<int64_t> sizes;
  for (const io::Json& item : list->items()) sizes.push_back(as_size(item));
  if (sizes.empty()) list->reject("is empty");
  return sizes;
}

io::ImageSize read_image_size(const io::Json& config, std::string_view key, int64_t fallback) {
  const auto value = config.find(key);
  if (!value) return {fallback, fallback};
  if (value->is_object()) return {as_side((*value)["height"]), as_side((*value)["width"])};
  if (!value->is_array()) return {as_side(*value), as_side(*value)};
  const auto sides = value->items();
  if (sides.size() != 2) value->reject("must be a height and a width");
  return {as_side(sides[0]), as_side(sides[1])};
}

double read_positive(const io::Json& config, std::string_view key, std::optional<double> fallback) {
  if (fallback && !config.find(key)) return *fallback;
  const auto value = config.get<double>(key);
  if (!std::isfinite(value) || value <= 0) {
    config[key].reject(weft::format("is {}, but must be positive", value));
  }
  return value;
}

Activation read_activation(const io::Json& config, std::string_view key,
                           std::string_view fallback) {
  const auto name = config.get<std::string_view>(key, fallback);
  const auto found = std::ranges::find(activations, name, &NamedActivation::name);
  if (found == activations.end()) {
    config[key].reject(weft::format("is \"{}\", an activation that Weft does not support", name));
  }
  return found->function;
}

void refuse_quantized(const io::Json& config) {
  if (const auto quantization = config.find("quantization_config")) {
    quantization->reject("is not supported. Use a checkpoint in f32, f16 or bf16");
  }
}

void refuse_unsupported(const io::Json& config) {
  refuse_quantized(config);
  if (const auto layers = config.find("per_layer_config")) layers->reject("is not supported");
  require_setting(config, "is_causal", true);
  if (const auto architectures = config.find("architectures")) refuse_other_tasks(*architectures);
}

void read_generation_settings(const io::Json& config, const io::Json& generation, ModelInfo& info) {
  info.eos_tokens = read_tokens(config, generation, "eos_token_id");
  const auto bos = read_tokens(config, generation, "bos_token_id");
  if (!bos.empty() && bos.front() < info.vocab_size) info.bos_token = bos.front();
  if (generation.get("do_sample", false)) {
    info.sampling = {.temperature = generation.get("temperature", 1.0),
                     .top_k = std::max(generation.get("top_k", 50), 0),
                     .top_p = generation.get("top_p", 1.0)};
  }
  info.sampling.repetition_penalty = generation.get("repetition_penalty", 1.0);
}

}  // namespace weft::models
