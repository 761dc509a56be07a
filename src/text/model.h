#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "text/vocabulary.h"

namespace weft::text {

/// The algorithm that turns one word into tokens.
class Model {
 public:
  virtual ~Model() = default;
  virtual const Vocabulary& vocabulary() const = 0;

  /// Appends to `ids`. Threads may call it at once.
  virtual void tokenize(std::string_view word, std::vector<int32_t>& ids) const = 0;
};

std::unique_ptr<Model> read_model(const io::Json& json);

std::unique_ptr<Model> read_bpe(const io::Json& json);
std::unique_ptr<Model> read_unigram(const io::Json& json);
std::unique_ptr<Model> read_wordpiece(const io::Json& json);

/// From an object of tokens and their ids.
void read_vocabulary(const io::Json& json, Vocabulary& vocabulary);

/// Unigram and WordPiece try each length at each place in a word, so their tokens must be short.
inline constexpr size_t longest_piece = 512;
inline constexpr size_t longest_merged_token = 4096;

/// Refuses `json`, which `vocabulary` was read from, if a token has more bytes than `most`.
void check_longest_token(const Vocabulary& vocabulary, const io::Json& json, size_t most);

/// Files name an unknown token that they lack and never need, so it is looked up when it is used.
int32_t unknown_id(const Vocabulary& vocabulary, std::string_view token);

/// The tokens such as "<0x0A>", which spell what a vocabulary has no other token for.
class ByteTokens {
 public:
  ByteTokens() = default;
  explicit ByteTokens(const Vocabulary& vocabulary);

  bool can_spell(std::string_view text) const;
  int32_t id_of(char byte) const { return ids_[static_cast<uint8_t>(byte)].value_or(-1); }

 private:
  std::array<std::optional<int32_t>, 256> ids_;
};

}  // namespace weft::text
