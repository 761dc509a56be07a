#pragma once

#include <string_view>

namespace weft::nn {

/// Raises, naming `argument`, unless `p` is from 0 to 1.
void check_probability(std::string_view operation, std::string_view argument, double p);

}  // namespace weft::nn
