#pragma once

// What kernels may use, judged from a device's report and from what is known of its driver.

#include "backend/backend.h"
#include "backend/vulkan/report.h"
#include "lang/spirv/spirv.h"

namespace weft::backend::vulkan {

Capabilities capabilities_of(const Report& report);
lang::spirv::Target target_of(const Report& report);

/// 0 if no extension gives them.
uint32_t compute_units(const Report& report);
/// In one allocation.
uint64_t largest_buffer(const Report& report);

/// A subgroup's instruction with one input type and one type of sum, which does not saturate.
bool is_plain(const VkCooperativeMatrixPropertiesKHR& tile);
/// Vulkan's memory model, with device scope.
bool has_memory_model(const Report& report);
/// Sums and shuffles.
bool has_subgroup_operations(const Report& report);
/// Whether a pipeline can ask for a subgroup size.
bool can_choose_subgroup_size(const Report& report);

}  // namespace weft::backend::vulkan
