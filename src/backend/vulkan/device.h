#pragma once

#include <memory>

#include "backend/vulkan/adapter.h"

namespace weft::backend::vulkan {

/// A device with what weft/interop/vulkan.h needs of it.
class SharedDevice : public Device {
 public:
  virtual const Handles& handles() const = 0;
  virtual weft::vulkan::TimelinePoint submit_queued() = 0;
  virtual void wait_for(const weft::vulkan::TimelinePoint& point) = 0;

  /// For reading only. Throws ValueError if kernels could not use it.
  virtual std::shared_ptr<Buffer> borrow(const weft::vulkan::BufferInfo& buffer, uint64_t offset,
                                         uint64_t bytes) = 0;
  /// Where the bytes lie, and when they are ready. The owner is left to the caller.
  virtual weft::vulkan::ExposedBuffer expose(Buffer& buffer, uint64_t offset, uint64_t bytes) = 0;
};

/// Opens one of `find_adapters`, or an `adapter_of`. Tests may first lower what the adapter claims.
std::shared_ptr<SharedDevice> open(Adapter adapter, const OpenOptions& options = {});

}  // namespace weft::backend::vulkan
