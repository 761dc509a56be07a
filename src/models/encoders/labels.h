#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/config.h"
#include "weft/classify.h"

namespace weft::models {

/// A classifier's labels, and how transformers' pipelines score them.
class Labels {
 public:
  explicit Labels(const io::Json& config);

  const std::vector<std::string>& names() const { return names_; }

  /// Logits of shape (batch, labels) to scores.
  Array scores(const Array& logits) const { return score_(logits); }

  /// The `count` best of one input's scores.
  std::vector<Prediction> best(std::span<const float> scores, size_t count) const;

 private:
  std::vector<std::string> names_;
  Activation score_;
};

}  // namespace weft::models
