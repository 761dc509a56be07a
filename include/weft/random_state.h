#pragma once

#include <cstdint>

namespace weft::random {

/// Where the process's own sequence of keys stands.
struct State {
  uint64_t seed = 0;
  uint64_t drawn = 0;
};

State get_state();
/// The keys that followed that state come again.
void set_state(State state);

}  // namespace weft::random
