#pragma once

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
  }

  int32_t size() const { return static_cast<int32_t>(ids_.size()); }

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
};

}  // namespace weft::text
