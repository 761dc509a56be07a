#pragma once

// The host's memory, as blocks for a pool.

#include <cstddef>
#include <cstdint>

#include "backend/pool.h"

namespace weft::backend::cpu {

Pool::Source host_blocks();

/// The start of a block that `host_blocks` gave.
std::byte* host_address(const Block& block);

/// Large copies run on several threads.
void copy_bytes(std::byte* to, const std::byte* from, uint64_t bytes);

}  // namespace weft::backend::cpu
