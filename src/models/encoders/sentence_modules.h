#pragma once

// What sentence-transformers does around a transformer, as a model's modules.json lists it.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/config.h"
#include "models/loading.h"

namespace weft::models {

class SentenceModules {
 public:
  /// `width` is that of the hidden states.
  SentenceModules(io::ModelFiles& files, int64_t width);

  /// Those of the Dense modules.
  const std::vector<WeightSet>& weight_sets() const { return weight_sets_; }

  int64_t dimension() const { return dimension_; }
  std::optional<int64_t> max_length() const { return max_length_; }

  /// The text as the tokenizer gets it.
  std::string prepare(std::string_view text) const;

  /// (batch, tokens, width) and a bool (batch, tokens) to f32 (batch, dimension).
  Array operator()(const Array& hidden, const Array& visible) const;

  /// `hidden` is f32, and `visible` is (batch, tokens, 1).
  using Pooling = Array (*)(const Array& hidden, const Array& visible);

 private:
  void read_modules(const io::Json& list, io::ModelFiles& files);
  void read_pooling(const io::Json& config);
  void read_dense(const std::string& folder, io::ModelFiles& files);

  std::string prompt_;
  bool lower_case_ = false;
  std::optional<int64_t> max_length_;
  std::vector<Pooling> poolings_;
  std::vector<std::function<Array(const Array&)>> steps_;
  std::vector<WeightSet> weight_sets_;
  int64_t dimension_;
};

}  // namespace weft::models
