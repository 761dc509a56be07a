#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lang/ir.h"

namespace weft::backend::cpu {

uint64_t shared_bytes(const lang::Kernel& kernel);

/// Throws DeviceError if a GPU with these features would refuse the kernel.
void require_features(const lang::Kernel& kernel, const lang::Features& features);

/// Throws DeviceError if a dispatch has too large a grid, or too few buffers or parameters.
void require_dispatch(const lang::Kernel& kernel, std::array<uint32_t, 3> groups,
                      uint32_t max_groups, size_t buffers, size_t params);

}  // namespace weft::backend::cpu
