#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/shape.h"

namespace weft {

/// Builds a cache key from the bytes of values. Caches compare whole keys, never just their hashes.
class Key {
 public:
  template <class... Values>
  void add(const Values&... values) {
    (append(values), ...);
  }

  std::string_view view() const { return {bytes_.data(), size_}; }
  /// Keeps the memory, for the next key.
  void clear() { size_ = 0; }

  std::string take() {
    bytes_.resize(size_);
    return std::move(bytes_);
  }

 private:
  template <class T>
  void append(const T& value) {
    static_assert(std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>,
                  "padding would make equal values differ");
    // Not string::append, which is a call: a model's key has thousands of values for each token.
    if (size_ + sizeof value > bytes_.size()) bytes_.resize(2 * (size_ + sizeof value));
    std::memcpy(bytes_.data() + size_, &value, sizeof value);
    size_ += sizeof value;
  }
  void append(const std::string& text) {
    append(text.size());
    bytes_.resize(size_);
    bytes_ += text;
    size_ = bytes_.size();
  }
  void append(const Shape& shape) {
    append(static_cast<uint8_t>(shape.size()));
    // Most sizes and strides are small, and a shorter key is quicker to hash and to compare.
    for (const int64_t size : shape) {
      const bool is_small = size >= 0 && size < UINT16_MAX;
      append(static_cast<uint16_t>(is_small ? size : UINT16_MAX));
      if (!is_small) append(size);
    }
  }

  std::string bytes_;
  size_t size_ = 0;
};

}  // namespace weft
