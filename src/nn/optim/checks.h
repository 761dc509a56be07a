#pragma once

#include <cmath>
#include <string_view>

#include "core/format.h"

namespace weft::optim {

/// `wanted` describes the values for which `holds` is true.
template <class Number>
void require_option(std::string_view operation, std::string_view name, Number value, bool holds,
                    std::string_view wanted) {
  if (!holds) fail<ValueError>("{}: {} is {}. It must be {}.", operation, name, value, wanted);
}

inline void require_not_negative(std::string_view operation, std::string_view name, double value) {
  require_option(operation, name, value, value >= 0 && std::isfinite(value),
                 "finite and at least 0");
}

}  // namespace weft::optim
