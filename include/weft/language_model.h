#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/array.h"
#include "weft/loading.h"
#include "weft/tokenizer.h"

namespace weft {

/// How the next token is drawn. The penalty applies first, and then the others in order.
struct Sampling {
  double temperature = 0;  ///< 0 takes the likeliest token.
  int64_t top_k = 0;       ///< Keeps this many of the likeliest tokens; 0 keeps all.
  double top_p = 1;        ///< Keeps the fewest tokens that hold this much of the probability.
  /// Above 1, it lowers the logits of the tokens that the text already has.
  double repetition_penalty = 1;
};

struct ModelInfo {
  std::string architecture;  ///< The config's `model_type`.
  int64_t vocab_size = 0;
  int64_t context_length = 0;
  int64_t layers = 0;
  int64_t kv_heads = 0;
  int64_t head_size = 0;
  DType dtype = f32;
  uint64_t weight_bytes = 0;  ///< On the device.
  std::optional<int32_t> bos_token;
  std::vector<int32_t> eos_tokens;
  Sampling sampling;  ///< What the model's `generation_config.json` recommends.
  std::optional<Quantization> quantization;
};

class KVCache;
namespace models {
struct Access;
class Decoder;
struct LoadedLanguageModel;
}  // namespace models

/// A causal language model on a device. Copies share the weights, and threads may share a model.
class LanguageModel {
 public:
  /// The tokens that `forward` gives logits for.
  enum class Positions : uint8_t { all, last };

  /// From a local folder or a Hugging Face name. A config that Weft cannot follow exactly is
  /// refused with `IoError`, before the weights are downloaded.
  static LanguageModel from_pretrained(std::string_view model, const LoadOptions& options = {});

  const ModelInfo& info() const;
  const Device& device() const;
  bool has_tokenizer() const;
  /// Raises if the model was loaded without one.
  const Tokenizer& tokenizer() const;

  /// Appends `ids`, of shape (tokens,), to the cache. The result is lazy: the f32 logits of the
  /// token after each of `positions`, of shape (tokens, vocabulary) or (1, vocabulary).
  Array forward(const Array& ids, KVCache& cache, Positions positions = Positions::all) const;

 private:
  friend struct models::Access;
  friend class models::Decoder;
  using State = models::LoadedLanguageModel;
  explicit LanguageModel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// The keys and values of the tokens that a model has seen. It is a value: a copy continues on its
/// own from the same tokens.
class KVCache {
 public:
  /// Empty, and holding no memory yet.
  explicit KVCache(LanguageModel model) : model_(std::move(model)) {}

  int64_t length() const { return length_; }
  int64_t capacity() const { return arrays_.empty() ? 0 : arrays_.back().shape(2); }
  uint64_t nbytes() const;

  /// Makes room for `tokens` in all. `forward` does so too; doing it ahead saves copies.
  void reserve(int64_t tokens);

  /// Forgets all but the first `tokens`, and keeps the memory.
  void truncate(int64_t tokens);

  /// Queues the cache's pending updates, in one plan with `results`.
  void eval(std::vector<Array> results = {}) const;

 private:
  friend class LanguageModel;
  friend class models::Decoder;

  LanguageModel model_;
  std::vector<Array> arrays_;  // each layer's keys, then its values
  int64_t length_ = 0;
};

}  // namespace weft
