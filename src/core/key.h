#pragma once

#include <string>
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

  std::string take() { return std::move(bytes_); }

 private:
  template <class T>
  void append(const T& value) {
    static_assert(std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>,
                  "padding would make equal values differ");
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void append(const Shape& shape) {
    bytes_.push_back(static_cast<char>(shape.size()));
    bytes_.append(reinterpret_cast<const char*>(shape.begin()), shape.size() * sizeof(int64_t));
  }

  std::string bytes_;
};

}  // namespace weft
