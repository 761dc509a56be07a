#pragma once

#include "backend/vulkan/report.h"
#include "weft/device_info.h"

namespace weft::backend::vulkan {

/// The report in the terms that all back ends share. The id and the memory are left to the caller.
DeviceInfo describe(const Report& report, uint32_t queue_family);

}  // namespace weft::backend::vulkan
