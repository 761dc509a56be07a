#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

/// A token that is found in the text as a whole, before the model sees what lies around it.
struct AddedToken {
  int32_t id;
  bool single_word;  ///< Not inside a word.
  bool lstrip;       ///< Swallows the white space before it.
  bool rstrip;       ///< Swallows the white space after it.
};

/// An added token as the files list it.
struct AddedTokenSpec {
  std::string content;
  bool special = false;
  bool normalized = false;  ///< It is looked for after the normalizer has run.
  bool single_word = false;
  bool lstrip = false;
  bool rstrip = false;
};

/// Finds added tokens: the leftmost first, and of those the longest.
class AddedTokenFinder {
 public:
  /// An added token, or else the text between two.
  struct Part {
    std::optional<int32_t> id;
    std::string_view text;
    bool is_at_start = false;
  };

  void add(std::string_view content, AddedToken token);
  std::vector<Part> split(std::string_view text) const;

 private:
  struct Node {
    std::map<char, size_t> children;
    std::optional<AddedToken> token;
  };
  struct Found {
    AddedToken token;
    size_t length;
  };

  std::optional<Found> longest_prefix(std::string_view text) const;

  std::vector<Node> trie_ = {Node{}};
};

}  // namespace weft::text
