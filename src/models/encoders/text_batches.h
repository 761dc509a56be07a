#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "io/model_files.h"
#include "models/encoders/batches.h"
#include "models/encoders/bert.h"
#include "weft/loading.h"
#include "weft/tokenizer.h"

namespace weft::models {

struct TextInput {
  std::string_view text;
  std::optional<std::string_view> pair = {};
};

/// Each is (batch, tokens). `types` is undefined where all are zero.
struct TokenBatch {
  Array ids, mask, types;
};

/// Cuts texts into tokens, and pads them into batches of similar length.
class TextBatcher {
 public:
  /// `max_length` takes the place of the tokenizer's own limit. The model's always holds.
  TextBatcher(io::ModelFiles& files, const LoadOptions& options, const TokenLimits& limits,
              std::optional<int64_t> max_length = {});

  int64_t max_length() const { return limits_.max_length; }

  /// Has `run` draw what `rows` makes of each batch. The batcher must outlive it.
  void feed(std::span<const TextInput> texts, BatchRun& run,
            std::function<Array(const TokenBatch&)> rows) const;

 private:
  std::vector<Encoding> encode(std::span<const TextInput> texts, const BatchRun& run) const;
  TokenBatch pad(const std::vector<Encoding>& encodings, std::span<const size_t> members) const;

  std::optional<Tokenizer> tokenizer_;
  TokenLimits limits_;
  Device device_;
};

/// Throws `ValueError`, naming the input by its place, unless `text` is UTF-8.
void require_utf8(std::string_view operation, std::string_view text, size_t index, size_t total);

}  // namespace weft::models
