#include "text/model.h"

#include <algorithm>

#include "core/format.h"
#include "text/spec.h"

namespace weft::text {

std::unique_ptr<Model> read_model(const io::Json& json) {
  const std::string_view type = model_type(json);
  if (type == "BPE") return read_bpe(json);
  if (type == "Unigram") return read_unigram(json);
  if (type == "WordPiece") return read_wordpiece(json);
  reject_unsupported(json["type"], "BPE, Unigram and WordPiece");
}

void read_vocabulary(const io::Json& json, Vocabulary& vocabulary) {
  const auto tokens = json.members();
  vocabulary.reserve(tokens.size());
  for (const auto& [token, id] : tokens) vocabulary.add(token, read_id(id));
}

void check_longest_token(const Vocabulary& vocabulary, const io::Json& json, size_t most) {
  if (vocabulary.longest_token() > most)
    json.reject(weft::format("has a token of over {} bytes", most));
}

int32_t unknown_id(const Vocabulary& vocabulary, std::string_view token) {
  const auto id = vocabulary.id_of(token);
  if (!id) {
    fail<ValueError>("encode: the text needs the unknown token \"{}\", which the vocabulary lacks.",
                     token);
  }
  return *id;
}

ByteTokens::ByteTokens(const Vocabulary& vocabulary) {
  for (size_t byte = 0; byte < ids_.size(); ++byte) {
    ids_[byte] = vocabulary.id_of(weft::format("<0x{:02X}>", byte));
  }
}

bool ByteTokens::can_spell(std::string_view text) const {
  return std::ranges::all_of(text, [this](char byte) { return id_of(byte) >= 0; });
}

}  // namespace weft::text
