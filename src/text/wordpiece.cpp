// WordPiece: take the longest token that starts the word, then the longest that continues it.

#include "core/utf8.h"
#include "text/model.h"
#include "text/spec.h"

namespace weft::text {
namespace {

class WordPiece final : public Model {
 public:
  explicit WordPiece(const io::Json& json)
      : unknown_token_(json.get<std::string>("unk_token")),
        continuation_(json.get<std::string>("continuing_subword_prefix", "##")),
        longest_word_(json.get<int64_t>("max_input_chars_per_word", 100)) {
    read_vocabulary(json["vocab"], vocabulary_);
    check_longest_token(vocabulary_, json["vocab"], longest_piece);
    if (continuation_.size() > longest_piece)
      json["continuing_subword_prefix"].reject("is too long");
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }

  void tokenize(std::string_view word, std::vector<int32_t>& ids) const override {
    const size_t start = ids.size();
    if (count_characters(word) <= longest_word_ && spell(word, ids)) return;
    ids.resize(start);
    ids.push_back(unknown_id(vocabulary_, unknown_token_));
  }

 private:
  /// False when some part of the word has no token.
  bool spell(std::string_view word, std::vector<int32_t>& ids) const {
    std::string candidate;
    for (std::string_view prefix; !word.empty(); prefix = continuation_) {
      candidate.assign(prefix).append(word.substr(0, vocabulary_.longest_token()));
      std::optional<int32_t> id;
      for (; candidate.size() > prefix.size(); candidate.pop_back()) {
        id = vocabulary_.id_of(candidate);
        if (id) break;
      }
      if (!id) return false;
      ids.push_back(*id);
      word.remove_prefix(candidate.size() - prefix.size());
    }
    return true;
  }

  Vocabulary vocabulary_;
  std::string unknown_token_;
  std::string continuation_;
  int64_t longest_word_;  // in characters
};

}  // namespace

std::unique_ptr<Model> read_wordpiece(const io::Json& json) {
  return std::make_unique<WordPiece>(json);
}

}  // namespace weft::text
