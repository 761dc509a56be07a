#include "text/character_map.h"

#include <memory>

#include "core/utf8.h"
#include "text/spec.h"
#include "text/unicode.h"

namespace weft::text {
namespace {

std::string decode_base64(const io::Json& json) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  size_t bits = 0;
  size_t count = 0;
  for (const char digit : json.as<std::string_view>()) {
    if (digit == '=') break;
    const size_t value = digits.find(digit);
    if (value == std::string_view::npos) json.reject("is not base64");
    bits = (bits << 6U) | value;
    count += 6;
    if (count >= 8) {
      count -= 8;
      bytes += static_cast<char>(bits >> count);
    }
  }
  return bytes;
}

/// Little-endian words: the size of a trie in bytes, then the trie, a "double array" whose leaves
/// point into the NUL-terminated replacements that follow it.
class CharacterMap {
 public:
  explicit CharacterMap(const io::Json& json) : bytes_(decode_base64(json)) {
    if (bytes_.size() < 4 || word(0) > bytes_.size() - 4) json.reject("is cut short");
    trie_bytes_ = word(0);
    if (valid_length(replacements()) < replacements().size()) json.reject("is damaged");
  }

  /// Like `tokenizers`, this tries a short grapheme as a whole, and otherwise each character.
  std::string apply(std::string_view text) const {
    constexpr size_t longest_whole = 5;
    const size_t input_bytes = text.size();
    std::string result;
    const auto append = [&](std::string_view part) {
      result += part;
      check_growth(result.size(), input_bytes);
    };
    while (!text.empty()) {
      std::string_view grapheme = pop_grapheme(text);
      if (const auto whole = grapheme.size() <= longest_whole ? find(grapheme) : std::nullopt) {
        append(*whole);
        continue;
      }
      while (!grapheme.empty()) {
        const std::string_view character = pop_character(grapheme);
        append(find(character).value_or(character));
      }
    }
    return result;
  }

 private:
  static constexpr uint32_t is_leaf = 1U << 31U;
  static constexpr uint32_t has_leaf = 1U << 8U;
  static constexpr uint32_t has_long_offset = 1U << 9U;

  static uint32_t label(uint32_t unit) { return unit & (is_leaf | 0xffU); }
  static uint32_t offset(uint32_t unit) {
    return (unit >> 10U) << ((unit & has_long_offset) != 0 ? 8U : 0U);
  }

  uint32_t word(size_t index) const {
    uint32_t value = 0;
    for (size_t i = 4; i-- > 0;)
      value = (value << 8U) | static_cast<uint8_t>(bytes_[4 * index + i]);
    return value;
  }

  uint32_t unit(size_t node) const { return node < trie_bytes_ / 4 ? word(node + 1) : is_leaf; }

  std::string_view replacements() const { return std::string_view(bytes_).substr(4 + trie_bytes_); }

  /// The replacement of the shortest prefix of `key` that has one.
  std::optional<std::string_view> find(std::string_view key) const {
    size_t node = offset(unit(0));
    for (const char c : key) {
      const auto byte = static_cast<uint8_t>(c);
      node ^= byte;
      const uint32_t current = unit(node);
      if (byte == 0 || label(current) != byte) break;
      node ^= offset(current);
      if ((current & has_leaf) != 0) return replacement_at(unit(node) & ~is_leaf);
    }
    return std::nullopt;
  }

  /// Nothing for a position that a damaged trie gave.
  std::optional<std::string_view> replacement_at(size_t position) const {
    if (position > replacements().size()) return std::nullopt;
    constexpr size_t longest = 1024;
    const std::string_view rest = replacements().substr(position, longest);
    const std::string_view text = rest.substr(0, rest.find('\0'));
    return valid_length(text) == text.size() ? std::optional(text) : std::nullopt;
  }

  std::string bytes_;
  size_t trie_bytes_ = 0;
};

}  // namespace

Normalizer read_character_map(const io::Json& json) {
  return [map = std::make_shared<const CharacterMap>(json)](std::string_view text) {
    return map->apply(text);
  };
}

}  // namespace weft::text
