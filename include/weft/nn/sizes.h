#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace weft::nn {

/// One number for every spatial axis, or one for each: `3` or `{3, 5}`.
class Sizes {
 public:
  template <std::integral T>
  Sizes(T size) : sizes_{static_cast<int64_t>(size)} {}
  Sizes(std::initializer_list<int64_t> sizes) : sizes_(sizes) {}
  Sizes(std::vector<int64_t> sizes) : sizes_(std::move(sizes)) {}

  const std::vector<int64_t>& list() const { return sizes_; }

 private:
  std::vector<int64_t> sizes_;
};

}  // namespace weft::nn
