#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weft::text {

/// Tokens and their ids, both ways. Ids may have gaps.
class Vocabulary {
 public:
  Vocabulary() = default;
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  void reserve(size_t count) {
    ids_.reserve(count);
    tokens_.reserve(count);
  }

  void add(std::string_view token, int32_t id) {
    const std::string_view stored = storage_.emplace_back(token);
    ids_[stored] = id;
    tokens_[id] = stored;
    longest_token_ = std::max(longest_token_, token.size());
  }

  /// A token that is listed twice counts twice.
  int32_t size() const { return static_cast<int32_t>(storage_.size()); }

  /// In bytes.
  size_t longest_token() const { return longest_token_; }

  std::optional<int32_t> id_of(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<std::string_view> token_of(int32_t id) const {
    const auto found = tokens_.find(id);
    return found == tokens_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::deque<std::string> storage_;  // never moves its strings, so the views stay valid
  std::unordered_map<std::string_view, int32_t> ids_;
  std::unordered_map<int32_t, std::string_view> tokens_;
  size_t longest_token_ = 0;
};

}  // namespace weft::text
