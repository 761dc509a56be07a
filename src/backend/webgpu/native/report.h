#pragma once

// Between wgpu-native's structures and DeviceInfo.

#include <vector>

#include "backend/webgpu/native/api.h"
#include "weft/device_info.h"

namespace weft::backend::webgpu::native {

/// With the limits and features of `device` if there is one, else all that the adapter offers.
DeviceInfo describe(const Api& api, WGPUAdapter adapter, WGPUDevice device = nullptr);

/// The optional features in `info` that Weft can use.
std::vector<WGPUFeatureName> features_to_request(const DeviceInfo& info);

/// The limits in `info`, and the adapter's own for those that have no name in Weft.
WGPULimits limits_to_request(const Api& api, WGPUAdapter adapter, const DeviceInfo& info);

}  // namespace weft::backend::webgpu::native
