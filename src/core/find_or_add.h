#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

namespace weft {

/// The place of `value` in a short list, which it joins if it is not there yet.
template <class T>
int find_or_add(std::vector<T>& list, const std::type_identity_t<T>& value) {
  const auto place = static_cast<int>(std::ranges::find(list, value) - list.begin());
  if (place == std::ssize(list)) list.push_back(value);
  return place;
}

}  // namespace weft
