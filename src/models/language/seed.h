#pragma once

#include <cstdint>

namespace weft::models {

/// From the system's source of randomness, or a browser's.
uint32_t fresh_seed();

}  // namespace weft::models
