#pragma once

// The WebGPU back end, as registry.h describes one.

#include <cstddef>
#include <memory>

#include "backend/backend.h"

namespace weft::backend::webgpu {

DeviceList list();
std::shared_ptr<Device> open(size_t index, const OpenOptions& options);

/// Adds what WebGPU does not report, such as the size of a subgroup, where the same GPU's Vulkan
/// driver does.
void complete_from_vulkan(std::span<DeviceInfo* const> infos);

}  // namespace weft::backend::webgpu
