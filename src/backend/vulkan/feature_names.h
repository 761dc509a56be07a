#pragma once

#include "backend/vulkan/report.h"
#include "weft/device_info.h"

namespace weft::backend::vulkan {

/// Every extension, and every feature flag that is set, as the specification spells them.
FeatureSet api_features(const Report& report);

}  // namespace weft::backend::vulkan
