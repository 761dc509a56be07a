#pragma once

#include "backend/vulkan/adapter.h"
#include "backend/vulkan/spirv_validator.h"

namespace weft::backend::vulkan {

SpirvRules spirv_rules_of(const Report& report);

/// Throws DeviceError unless the device, as it was opened, can run a user's module safely.
void require_support(const Adapter& adapter, const ValidSpirv& module);

}  // namespace weft::backend::vulkan
