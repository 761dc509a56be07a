#include "models/language/seed.h"

#include <random>

namespace weft::models {

uint32_t fresh_seed() { return std::random_device()(); }

}  // namespace weft::models
