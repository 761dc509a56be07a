#pragma once

#include <memory>

#include "backend/backend.h"

namespace weft::backend::cpu {

DeviceInfo describe();

std::shared_ptr<Device> open(const OpenOptions& options = {});

struct HostMemory {
  std::byte* data = nullptr;
  bool read_only = false;
};

/// A buffer over the application's memory, of any alignment and with no padding. It holds `owner`.
std::shared_ptr<Buffer> borrow(HostMemory memory, uint64_t bytes, int element_bytes,
                               std::shared_ptr<const void> owner);
/// Nothing for a buffer of another back end.
std::optional<HostMemory> find_memory(const Buffer& buffer);

/// The CPU posing as a GPU with these features, so that it is given the GPU's kernels and runs them
/// in lockstep. It throws DeviceError, with the kernel's source line, on an access out of range, a
/// race, a divergent barrier or subgroup operation, and fills new memory with poison.
std::shared_ptr<Device> open_simulated_gpu(const lang::Features& features,
                                           uint32_t compute_units = 4,
                                           uint64_t max_buffer_bytes = UINT32_MAX);

}  // namespace weft::backend::cpu
