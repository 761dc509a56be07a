// Byte-pair encoding: start from characters, and apply the best-ranked merge until none is left.

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <queue>
#include <unordered_map>
#include <utility>

#include "core/format.h"
#include "core/utf8.h"
#include "text/model.h"
#include "text/spec.h"

namespace weft::text {
namespace {

constexpr size_t nowhere = std::numeric_limits<size_t>::max();
constexpr int32_t merged_away = -1;

struct Merge {
  size_t rank;
  int32_t result;
};

/// A link in a word's list of tokens.
struct Symbol {
  int32_t id;
  size_t previous;
  size_t next;
};

uint64_t pair_key(int32_t left, int32_t right) {
  return (uint64_t{static_cast<uint32_t>(left)} << 32U) | static_cast<uint32_t>(right);
}

/// A merge is written as ["a", "b"] or, in older files, as "a b".
std::pair<std::string_view, std::string_view> read_pair(const io::Json& merge) {
  if (merge.is_array()) {
    const auto parts = merge.items();
    if (parts.size() == 2)
      return {parts[0].as<std::string_view>(), parts[1].as<std::string_view>()};
  } else if (const auto text = merge.as<std::string_view>(); std::ranges::count(text, ' ') == 1) {
    return {text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1)};
  }
  merge.reject("must name two tokens");
}

void reject_unsupported_options(const io::Json& json) {
  if (json.get("dropout", 0.0) != 0) json["dropout"].reject("is set, which Weft does not support");
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!json.get<std::string_view>(affix, "").empty()) {
      json[affix].reject("is set, which Weft does not support");
    }
  }
}

class Bpe final : public Model {
 public:
  explicit Bpe(const io::Json& json)
      : unknown_token_(json.find("unk_token") ? std::optional(json.get<std::string>("unk_token"))
                                              : std::nullopt),
        fuse_unknown_(json.get("fuse_unk", false)),
        ignore_merges_(json.get("ignore_merges", false)) {
    reject_unsupported_options(json);
    read_vocabulary(json["vocab"], vocabulary_);
    check_longest_token(vocabulary_, json["vocab"], longest_merged_token);
    read_merges(json["merges"].items());
    if (json.get("byte_fallback", false)) bytes_ = ByteTokens(vocabulary_);
  }

  const Vocabulary& vocabulary() const override { return vocabulary_; }

  void tokenize(std::string_view word, std::vector<int32_t>& ids) const override {
    if (const auto whole = ignore_merges_ ? vocabulary_.id_of(word) : std::nullopt) {
      ids.push_back(*whole);
      return;
    }
    std::vector<Symbol> symbols = spell(word);
    merge_all(symbols);
    for (const Symbol& symbol : symbols) {
      if (symbol.id != merged_away) ids.push_back(symbol.id);
    }
  }

 private:
  void read_merges(const std::vector<io::Json>& merges) {
    merges_.reserve(merges.size());
    std::string joined;
    for (size_t rank = 0; rank < merges.size(); ++rank) {
      const io::Json& merge = merges[rank];
      if (merge.is_string() && merge.as<std::string_view>().starts_with("#version")) continue;
      const auto id_of = [&](std::string_view token) {
        const auto id = vocabulary_.id_of(token);
        if (!id) merge.reject(weft::format("needs \"{}\", which is not in the vocabulary", token));
        return *id;
      };
      const auto [left, right] = read_pair(merge);
      const uint64_t key = pair_key(id_of(left), id_of(right));
      merges_[key] = {rank, id_of(joined.assign(left).append(right))};
    }
  }

  /// One symbol a character. One that the vocabulary lacks becomes its bytes, else the unknown
  /// token, else nothing.
  std::vector<Symbol> spell(std::string_view word) const {
    std::vector<Symbol> symbols;
    symbols.reserve(word.size());
    const auto add = [&](int32_t id) {
      const size_t index = symbols.size();
      if (index > 0) symbols.back().next = index;
      symbols.push_back({id, index > 0 ? index - 1 : nowhere, nowhere});
    };
    const auto add_unknown = [&] { add(unknown_id(vocabulary_, unknown_token_.value_or(""))); };

    bool owes_unknown = false;  // like `tokenizers`, we write it after any byte tokens that follow
    while (!word.empty()) {
      const std::string_view character = pop_character(word);
      if (const auto id = vocabulary_.id_of(character)) {
        if (std::exchange(owes_unknown, false)) add_unknown();
        add(*id);
      } else if (bytes_.can_spell(character)) {
        for (const char byte : character) add(bytes_.id_of(byte));
      } else if (unknown_token_) {
        if (std::exchange(owes_unknown, true) && !fuse_unknown_) add_unknown();
      }
    }
    if (owes_unknown) add_unknown();
    return symbols;
  }

  const Merge* merge_at(const std::vector<Symbol>& symbols, size_t left) const {
    if (left == nowhere || symbols[left].next == nowhere) return nullptr;
    const auto found = merges_.find(pair_key(symbols[left].id, symbols[symbols[left].next].id));
    return found == merges_.end() ? nullptr : &found->second;
  }

  /// A heap of (rank, position) makes this n log n. Entries that went stale are skipped.
  void merge_all(std::vector<Symbol>& symbols) const {
    using Candidate = std::pair<size_t, size_t>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](size_t left) {
      if (const Merge* merge = merge_at(symbols, left)) candidates.emplace(merge->rank, left);
    };
    for (size_t left = 0; left < symbols.size(); ++left) consider(left);

    while (!candidates.empty()) {
      const auto [rank, left] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(symbols, left);
      if (merge == nullptr || merge->rank != rank) continue;
      Symbol& kept = symbols[left];
      Symbol& absorbed = symbols[kept.next];
      kept.id = merge->result;
      kept.next = absorbed.next;
      absorbed.id = merged_away;
      if (kept.next != nowhere) symbols[kept.next].previous = left;
      consider(kept.previous);
      consider(left);
    }
  }

  Vocabulary vocabulary_;
  std::unordered_map<uint64_t, Merge> merges_;
  ByteTokens bytes_;
  std::optional<std::string> unknown_token_;
  bool fuse_unknown_;
  bool ignore_merges_;
};

}  // namespace

std::unique_ptr<Model> read_bpe(const io::Json& json) { return std::make_unique<Bpe>(json); }

}  // namespace weft::text
