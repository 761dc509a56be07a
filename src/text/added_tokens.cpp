#include "text/added_tokens.h"

#include <algorithm>

#include "core/format.h"
#include "text/pattern.h"
#include "text/utf8.h"

namespace weft::text {
namespace {

bool is_space(std::string_view character) {
  static const Pattern space = Pattern::regex(R"(\s)");
  return space.occurs_in(character);
}

bool touches_word(std::string_view before, std::string_view after) {
  static const Pattern word = Pattern::regex(weft::format("[{}]", word_characters));
  return word.occurs_in(last_character(before)) || word.occurs_in(first_character(after));
}

std::string_view without_trailing_space(std::string_view text) {
  while (is_space(last_character(text))) text.remove_suffix(last_character(text).size());
  return text;
}

size_t skip_space(std::string_view text, size_t position) {
  while (true) {
    const std::string_view character = first_character(text.substr(position));
    if (!is_space(character)) return position;
    position += character.size();
  }
}

}  // namespace

void AddedTokenFinder::add(std::string_view content, AddedToken token) {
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
    add_text(token.lstrip ? without_trailing_space(before) : before);
    parts.push_back({token.id, {}});
    done = token.rstrip ? skip_space(text, std::max(position, done)) : position;
  }
  add_text(text.substr(done));
  return parts;
}

}  // namespace weft::text
