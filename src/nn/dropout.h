#pragma once

#include <string_view>

#include "weft/random.h"

namespace weft::nn {

/// Raises, naming `argument`, unless `p` is from 0 to 1.
void check_probability(std::string_view operation, std::string_view argument, double p);

/// One `key` gives one mask.
Array dropout_with_key(const Array& x, double p, random::Key key);

}  // namespace weft::nn
