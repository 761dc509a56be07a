#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/array.h"
#include "weft/loading.h"

namespace weft {

struct EmbedOptions {
  int64_t batch_size = 32;
  /// Counts texts. Returning false throws `Cancelled`.
  std::function<bool(int64_t done, int64_t total)> on_progress = {};
};

/// Turns texts into vectors as sentence-transformers does, with a BERT, DistilBERT or RoBERTa.
/// Copies share the weights, and threads may share an embedder.
class Embedder {
 public:
  /// From a local folder or a Hugging Face name. A model with no `modules.json` gives the mean of
  /// its hidden states. What Weft cannot follow exactly is refused with `IoError`.
  static Embedder from_pretrained(std::string_view model, const LoadOptions& options = {});

  /// f32 of shape (texts, dimension), in the order of `texts`. A text of more than `max_length`
  /// tokens is cut, with a warning in the log.
  Array embed(const std::vector<std::string>& texts, const EmbedOptions& options = {}) const;

  /// Lazy: ids of shape (batch, tokens) to the last hidden states, (batch, tokens, width).
  /// `attention_mask` is zero at padding. It and `token_type_ids` have the shape of the ids.
  Array forward(const Array& input_ids, const Array& attention_mask = {},
                const Array& token_type_ids = {}) const;

  /// Lazy: hidden states to f32 embeddings, by the model's pooling and the modules after it.
  /// Padding comes after the tokens.
  Array pool(const Array& hidden_states, const Array& attention_mask = {}) const;

  /// The config's `model_type`.
  const std::string& architecture() const;
  const Device& device() const;
  DType dtype() const;
  int64_t dimension() const;
  /// In tokens, the special ones included.
  int64_t max_length() const;

 private:
  struct State;
  explicit Embedder(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace weft
