#include "text/added_tokens.h"

#include <algorithm>

#include "core/format.h"
#include "core/utf8.h"
#include "text/pattern.h"
#include "text/unicode.h"

namespace weft::text {
namespace {

bool touches_word(std::string_view before, std::string_view after) {
  static const Pattern word = Pattern::regex(weft::format("[{}]", word_characters));
  return word.occurs_in(last_character(before)) || word.occurs_in(first_character(after));
}

size_t skip_space(std::string_view text, size_t position) {
  return text.size() - trim_start(text.substr(position), is_white_space).size();
}

}  // namespace

void AddedTokenFinder::add(std::string_view content, AddedToken token) {
  constexpr size_t longest = 1024, most_nodes = 1 << 21;
  if (content.size() > longest || trie_.size() > most_nodes) {
    fail<IoError>(
        "The tokenizer's added tokens are too long: the limits are {} each, and {} in all.",
        format_bytes(longest), format_bytes(most_nodes));
  }
  size_t node = 0;
  for (const char byte : content) {
    node = trie_[node].children.try_emplace(byte, trie_.size()).first->second;
    if (node == trie_.size()) trie_.emplace_back();
  }
  trie_[node].token = token;
}

std::optional<AddedTokenFinder::Found> AddedTokenFinder::longest_prefix(
    std::string_view text) const {
  std::optional<Found> longest;
  const Node* node = trie_.data();
  for (size_t length = 1; length <= text.size(); ++length) {
    const auto child = node->children.find(text[length - 1]);
    if (child == node->children.end()) break;
    node = &trie_[child->second];
    if (node->token) longest = Found{*node->token, length};
  }
  return longest;
}

std::vector<AddedTokenFinder::Part> AddedTokenFinder::split(std::string_view text) const {
  std::vector<Part> parts;
  size_t done = 0;
  size_t space_end = 0;  // of the last run that was swallowed, so that no run is scanned twice
  const auto add_text = [&](std::string_view between) {
    if (!between.empty()) parts.push_back({std::nullopt, between, done == 0});
  };

  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    const auto found = longest_prefix(text.substr(begin));
    position += found ? found->length : 1;
    if (!found) continue;
    const AddedToken& token = found->token;
    if (token.single_word && touches_word(text.substr(0, begin), text.substr(position))) continue;

    // A token made of spaces may lie inside the space that the last token swallowed.
    const std::string_view before = text.substr(done, std::max(begin, done) - done);
    add_text(token.lstrip ? trim_end(before, is_white_space) : before);
    parts.push_back({token.id, {}});
    if (token.rstrip) space_end = skip_space(text, std::max(position, space_end));
    done = token.rstrip ? space_end : position;
  }
  add_text(text.substr(done));
  return parts;
}

}  // namespace weft::text
