#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace weft::models {

/// The places of `keys` from the largest to the smallest, with equal ones in their own order.
inline std::vector<size_t> descending_order(std::span<const float> keys) {
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [keys](size_t place) { return keys[place]; });
  return order;
}

}  // namespace weft::models
