#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "io/json.h"

namespace weft::text {

/// A stretch of text that no token reaches across. It is never empty.
struct Word {
  std::string_view text;
  bool starts_input;
};

/// A word's text is valid only during the call.
using WordSink = std::function<void(Word)>;

/// Cuts a word into smaller ones, and may respell them.
using PreTokenizer = std::function<void(Word, const WordSink&)>;

/// With no `json`, a word stays whole.
PreTokenizer read_pre_tokenizer(const std::optional<io::Json>& json);

}  // namespace weft::text
