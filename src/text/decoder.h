#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/json.h"

namespace weft::text {

/// How much of the text that a decoder holds back must come out now.
enum class Flush : uint8_t {
  nothing,     ///< Only what no later token can change.
  characters,  ///< All but an unfinished character.
  everything,  ///< No token follows.
};

/// Turns tokens into text, a few at a time. It has state: decode each text with a fresh copy.
class Decoder {
 public:
  using Tokens = std::vector<std::string>;

  /// Rewrites the tokens that arrive. It may keep some for a later call.
  using Step = std::function<void(Tokens&, Flush)>;

  /// With no `json`, tokens are joined by spaces.
  /// `clean_up_spaces` then removes those before punctuation and contractions.
  Decoder(const std::optional<io::Json>& json, bool clean_up_spaces);

  std::string feed(Tokens tokens, Flush flush);

 private:
  void add_step(const io::Json& json);

  std::vector<Step> steps_;
  size_t fed_bytes_ = 0;
  bool fused_ = false;  ///< The steps so far leave parts of one text instead of tokens.
};

}  // namespace weft::text
