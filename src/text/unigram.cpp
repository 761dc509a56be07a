// Unigram: of all the ways to cut a word into tokens, take the one whose scores sum highest.

#include <algorithm>

#include "core/format.h"
#include "core/utf8.h"
#include "text/model.h"
#include "text/spec.h"

namespace weft::text {
namespace {

/// How far below the rarest token SentencePiece scores an unknown character.
constexpr double unknown_penalty = 10;

/// The last token on the best path to a position.
struct PathEnd {
  double score = 0;
  size_t length = 0;  ///< 0 while no path is known.
  bool is_unknown = false;
};

class Unigram final : public Model {
 public:
  explicit Unigram(const io::Json& json) {
    const auto entries = json["vocab"].items();
    vocabulary_.reserve(entries.size());
    for (const io::Json& entry : entries) {
      const auto parts = entry.items();
      if (parts.size() != 2) entry.reject("must hold a token and its score");
      vocabulary_.add(parts[0].as<std::string_view>(), static_cast<int32_t>(scores_.size()));
      scores_.push_back(parts[1].as<double>());
    }
    check_longest_token(vocabulary_, json["vocab"], longest_piece);
    if (scores_.empty()) json["vocab"].reject("is empty");
    unknown_score_ = std::ranges::min(scores_) - unknown_penalty;
    if (const auto id = json.find("unk_id")) {
      unknown_id_ = read_id(*id);
      if (unknown_id_ >= std::ssize(scores_)) id->reject("is not in the vocabulary");
    }
    if (json.get("byte_fallback", false)) bytes_ = ByteTokens(vocabulary_);
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }

  void tokenize(std::string_view word, std::vector<int32_t>& ids) const override {
    for (const std::string_view piece : best_pieces(word)) {
      if (const auto id = vocabulary_.id_of(piece)) {
        ids.push_back(*id);
      } else if (bytes_.can_spell(piece)) {
        for (const char byte : piece) ids.push_back(bytes_.id_of(byte));
      } else if (unknown_id_) {
        ids.push_back(*unknown_id_);
      } else {
        fail<ValueError>("encode: the text needs an unknown token, and the tokenizer has none.");
      }
    }
  }

 private:
  /// Viterbi's algorithm. Of equal paths, the first found stays, as in `tokenizers`.
  std::vector<PathEnd> best_steps(std::string_view word) const {
    std::vector<PathEnd> steps(word.size() + 1);
    for (size_t begin = 0; begin < word.size();) {
      const auto offer = [&](size_t length, double score, bool is_unknown) {
        const PathEnd step{steps[begin].score + score, length, is_unknown};
        PathEnd& best = steps[begin + length];
        if (best.length == 0 || step.score > best.score) best = step;
      };
      const std::string_view rest = word.substr(begin);
      const size_t first = first_character(rest).size();
      const size_t reach = std::min(rest.size(), vocabulary_.longest_token());
      for (size_t length = 0; length < reach;) {
        length += first_character(rest.substr(length)).size();
        if (const auto id = vocabulary_.id_of(rest.substr(0, length))) {
          offer(length, scores_[static_cast<size_t>(*id)], id == unknown_id_);
        }
      }
      if (!vocabulary_.id_of(rest.substr(0, first))) offer(first, unknown_score_, true);
      begin += first;
    }
    return steps;
  }

  /// Neighbouring unknown characters form one piece.
  std::vector<std::string_view> best_pieces(std::string_view word) const {
    const std::vector<PathEnd> steps = best_steps(word);
    std::vector<std::string_view> pieces;
    for (size_t end = word.size(); end > 0;) {
      size_t begin = end - steps[end].length;
      while (steps[end].is_unknown && steps[begin].is_unknown) begin -= steps[begin].length;
      pieces.push_back(word.substr(begin, end - begin));
      end = begin;
    }
    std::ranges::reverse(pieces);
    return pieces;
  }

  Vocabulary vocabulary_;
  std::vector<double> scores_;
  double unknown_score_ = 0;
  std::optional<int32_t> unknown_id_;
  ByteTokens bytes_;
};

}  // namespace

std::unique_ptr<Model> read_unigram(const io::Json& json) {
  return std::make_unique<Unigram>(json);
}

}  // namespace weft::text
