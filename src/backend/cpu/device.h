#pragma once

#include <memory>

#include "backend/backend.h"

namespace weft::backend::cpu {

DeviceInfo describe();

std::shared_ptr<Device> open(const OpenOptions& options = {});

/// The CPU posing as a GPU with these features, so that it is given the GPU's kernels and runs them
/// in lockstep. It throws DeviceError, with the kernel's source line, on an access out of range, a
/// race, a divergent barrier or subgroup operation, and fills new memory with poison.
std::shared_ptr<Device> open_simulated_gpu(const lang::Features& features,
                                           uint32_t compute_units = 4,
                                           uint64_t max_buffer_bytes = UINT32_MAX);

}  // namespace weft::backend::cpu
