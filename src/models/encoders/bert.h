#pragma once

// BERT, DistilBERT, RoBERTa and XLM-RoBERTa.

#include <cstdint>
#include <memory>
#include <string>

#include "models/encoders/classifier_network.h"
#include "models/encoders/encoder_layers.h"

namespace weft::models {

/// What a model can read.
struct TokenLimits {
  int64_t max_length = 0;
  int32_t pad_token = 0;
  int64_t types = 0;  ///< The kinds of token that it tells apart: 0 in DistilBERT.
};

class Bert {
 public:
  struct Family;

  /// Refuses a config of another family, or one that it cannot follow.
  explicit Bert(const io::Json& config);

  const Family& family() const { return *family_; }
  std::string weight_prefix() const;
  int64_t width() const { return layers_.width(); }
  const TokenLimits& limits() const { return limits_; }

  void load(const Weights& weights);

  /// (batch, tokens) to (batch, tokens, width). `mask` and `types` may be undefined.
  Array hidden_states(const Array& ids, const Array& mask, const Array& types) const;

 private:
  void check(const Array& ids, const Array& mask, const Array& types) const;
  Array embed(const Array& ids, const Array& types) const;

  const Family* family_;
  EncoderLayers layers_;
  int64_t vocab_size_;
  int64_t positions_;
  TokenLimits limits_;
  Array word_table_, position_table_, type_table_;
  Affine embedding_norm_;
};

std::unique_ptr<ClassifierNetwork> make_bert_classifier(const io::Json& config);

}  // namespace weft::models
