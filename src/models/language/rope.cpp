#include "models/language/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/format.h"
#include "models/config.h"

namespace weft::models {
namespace {

constexpr double turn = 2 * std::numbers::pi;

/// Every scaling slows each frequency by `factor`, by a share between 0 (kept) and 1 (slowed).
double slowed(double frequency, double factor, double share) {
  return std::lerp(frequency, frequency / factor, std::clamp(share, 0.0, 1.0));
}

void scale_linear(Rope& rope, const io::Json& parameters) {
  const double factor = read_positive(parameters, "factor");
  for (double& frequency : rope.frequencies) frequency /= factor;
}

/// Slows the pairs that made few turns in the context that the model was first trained on.
void scale_llama3(Rope& rope, const io::Json& parameters, double trained_length) {
  const double factor = read_positive(parameters, "factor");
  const double few = read_positive(parameters, "low_freq_factor");
  const double many = read_positive(parameters, "high_freq_factor");
  if (many < few) parameters["high_freq_factor"].reject("must be at least low_freq_factor");
  for (double& frequency : rope.frequencies) {
    const double turns = trained_length * frequency / turn;
    frequency = slowed(frequency, factor, turns >= many ? 0 : (many - turns) / (many - few));
  }
}

double yarn_amplitude(const io::Json& parameters, double factor) {
  const auto gain = [factor](double strength) {
    return factor <= 1 ? 1 : 0.1 * strength * std::log(factor) + 1;
  };
  const double rotated = parameters.get("mscale", 0.0);
  const double all = parameters.get("mscale_all_dim", 0.0);
  return read_positive(parameters, "attention_factor",
                       rotated != 0 && all != 0 ? gain(rotated) / gain(all) : gain(1));
}

/// As Llama 3, but the ramp is linear in the pair's index, and attention is sharpened.
void scale_yarn(Rope& rope, const io::Json& parameters, double theta, double trained_length,
                double context_length) {
  const double factor = read_positive(parameters, "factor", context_length / trained_length);
  const auto pairs = static_cast<double>(rope.frequencies.size());
  const auto pair_that_makes = [&](double turns) {
    return pairs * std::log(trained_length / (turns * turn)) / std::log(theta);
  };
  double first = pair_that_makes(read_positive(parameters, "beta_fast", 32));
  double last = pair_that_makes(read_positive(parameters, "beta_slow", 1));
  if (parameters.get("truncate", true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  const double ramp = first == last ? 0.001 : last - first;
  for (size_t pair = 0; pair < rope.frequencies.size(); ++pair) {
    const double share = (static_cast<double>(pair) - first) / ramp;
    rope.frequencies[pair] = slowed(rope.frequencies[pair], factor, share);
  }
  rope.amplitude = yarn_amplitude(parameters, factor);
}

io::Json find_parameters(const io::Json& config) {
  for (const char* key : {"rope_scaling", "rope_parameters"}) {
    const auto parameters = config.find(key);
    if (parameters && !parameters->members().empty()) return *parameters;
  }
  return io::Json::parse("{}", "rope_parameters");
}

void refuse_other_layouts(const io::Json& config, const io::Json& parameters) {
  for (const io::Json& holder : {config, parameters}) {
    if (holder.get("partial_rotary_factor", 1.0) != 1) {
      holder["partial_rotary_factor"].reject("is not supported, unless it is 1");
    }
  }
  if (config.get("rope_interleaved", false)) config["rope_interleaved"].reject("is not supported");
  for (const auto& member : parameters.members()) {
    if (member.second.is_object()) parameters.reject("differs by layer, which is not supported");
  }
}

}  // namespace

Rope read_rope(const io::Json& config, int64_t head_size, int64_t context_length) {
  const io::Json parameters = find_parameters(config);
  refuse_other_layouts(config, parameters);
  const double theta =
      read_positive(parameters, "rope_theta", read_positive(config, "rope_theta", 10000));
  constexpr std::string_view trained_key = "original_max_position_embeddings";
  const auto context = static_cast<double>(context_length);
  const double trained_length =
      read_positive(config, trained_key, read_positive(parameters, trained_key, context));

  Rope rope;
  for (int64_t index = 0; index < head_size; index += 2) {
    rope.frequencies.push_back(
        std::pow(theta, -static_cast<double>(index) / static_cast<double>(head_size)));
  }

  const std::string_view type_key = parameters.find("rope_type") ? "rope_type" : "type";
  const auto type = parameters.get<std::string_view>(type_key, "default");
  if (type == "linear") {
    scale_linear(rope, parameters);
  } else if (type == "llama3") {
    scale_llama3(rope, parameters, trained_length);
  } else if (type == "yarn") {
    scale_yarn(rope, parameters, theta, trained_length, context);
  } else if (type != "default") {
    parameters[type_key].reject(
        weft::format("is \"{}\". Weft supports default, linear, llama3 and yarn", type));
  }
  return rope;
}

}  // namespace weft::models
