#pragma once

#include <concepts>

namespace weft {

/// How many steps cover `value`. The step is positive, and the value above `-step`.
constexpr auto divide_up(std::integral auto value, std::integral auto step) {
  return (value + step - 1) / step;
}

constexpr auto round_up(std::integral auto value, std::integral auto step) {
  return divide_up(value, step) * step;
}

}  // namespace weft
