#pragma once

// Weft's own operations. Each list is made once, and is never destroyed.

#include <span>

#include "weft/registry/operation.h"

namespace weft::registry {

/// The functions of `weft`, `weft.random` and `weft.nn.functional`, with Python's signatures.
std::span<const Operation> builtin_functions();
std::span<const Operation> builtin_layers();

}  // namespace weft::registry
