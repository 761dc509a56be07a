#pragma once

#include <cstdint>

#include "backend/backend.h"

namespace weft::backend {

/// As `weft::Device::suggest_batch_size`.
uint64_t suggest_batch_size(const Device& device, uint64_t items, uint64_t bytes_per_item);

}  // namespace weft::backend
