#pragma once

#include <memory>

#include "backend/vulkan/adapter.h"

namespace weft::backend::vulkan {

/// Opens one of `find_adapters`. Tests may first lower what the adapter claims.
std::shared_ptr<Device> open(Adapter adapter);

}  // namespace weft::backend::vulkan
