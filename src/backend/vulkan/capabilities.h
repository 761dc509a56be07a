#pragma once

// What kernels may use, judged from a device's report and from what is known of its driver.

#include "backend/vulkan/adapter.h"

namespace weft::backend::vulkan {

Capabilities capabilities_of(const Report& report);
lang::spirv::Target target_of(const Report& report);

/// Whether a pipeline can ask for a subgroup size.
bool can_choose_subgroup_size(const Report& report);

}  // namespace weft::backend::vulkan
