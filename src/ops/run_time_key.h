#pragma once

#include <array>

#include "weft/random.h"

namespace weft::ops {

/// A random key as two u32 of shape (), low first, which a compiled function can take as arguments.
using RunTimeKey = std::array<Array, 2>;

RunTimeKey run_time_key(random::Key key, const Device& device);

/// Draws what `random::categorical` does with the same key.
Array categorical(const RunTimeKey& key, const Array& logits);

}  // namespace weft::ops
