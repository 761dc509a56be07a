#pragma once

// What an architecture provides, and what it is given.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/json.h"
#include "models/loading.h"
#include "weft/language_model.h"

namespace weft::models {

/// The cache, as one forward pass sees it.
struct Past {
  std::span<Array> arrays;  ///< Each layer's keys and values: (1, kv heads, capacity, head size).
  Operand start;            ///< Tokens before this pass, and so the position of its first.
  Operand end;              ///< Tokens after it. A sum on the device would cost a dispatch.

  /// Only the last token's hidden state is asked for.
  bool last_only = false;

  /// The tokens of `x` that matter once `layer` has attended: after the last, none needs another.
  Array still_needed(size_t layer, const Array& x) const;

  /// Appends a layer's keys and values, and attends causally to all that it then holds. The inputs
  /// are (1, heads, tokens, head size), and the result is (tokens, heads * head size).
  Array attend(size_t layer, const Array& query, const Array& key, const Array& value, double scale,
               std::optional<int64_t> window = {}) const;
};

/// (tokens, heads * head size) as (1, heads, tokens, head size).
Array split_heads(const Array& x, int64_t head_size);

/// An architecture. Its constructor reads the config, and refuses what it cannot follow.
class Network {
 public:
  virtual ~Network() = default;

  /// The sizes of `ModelInfo`.
  virtual ModelInfo describe() const = 0;

  /// What transformers puts before the names of the weights.
  virtual std::string weight_prefix() const = 0;

  /// Replaces the weights.
  virtual void load(const Weights& weights) = 0;

  /// (tokens,) to (tokens, width) or (1, width), through every layer.
  virtual Array hidden_states(const Array& ids, const Past& past) const = 0;

  /// (tokens, width) to (tokens, vocabulary), in f32.
  virtual Array logits(const Array& hidden) const = 0;
};

/// The architecture that the config's `model_type` names.
std::unique_ptr<Network> make_network(const io::Json& config);

std::unique_ptr<Network> make_gpt2(const io::Json& config);
std::unique_ptr<Network> make_llama(const io::Json& config);

struct LoadedLanguageModel {
  /// Reads all but the weights.
  LoadedLanguageModel(io::ModelFiles& files, const LoadOptions& options);

  std::vector<WeightSet> weight_sets();

  Device device;
  std::unique_ptr<Network> network;
  ModelInfo info;
  std::optional<Tokenizer> tokenizer;
};

}  // namespace weft::models
