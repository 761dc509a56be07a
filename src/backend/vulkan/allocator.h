#pragma once

#include "backend/vulkan/context.h"

// The Vulkan Memory Allocator's own header is large, and stays in allocator.cpp.
struct VmaAllocator_T;

namespace weft::backend::vulkan {

enum class Placement : uint8_t {
  device,     ///< Mapped only if the adapter shares the host's memory.
  upload,     ///< Host memory that the host writes.
  download,   ///< Host memory that the host reads, through its caches.
  arguments,  ///< The host writes and kernels read: on the device, if the host can reach it there.
};

/// A VkBuffer with its memory. What is mapped is coherent, so it needs no flushing.
struct Allocation {
  VkBuffer buffer = VK_NULL_HANDLE;
  /// Where it starts in `buffer`, which is past 0 only in a part of one. `address` counts it in.
  VkDeviceSize offset = 0;
  VkDeviceAddress address = 0;
  std::byte* mapped = nullptr;
  bool host_cached = false;
  bool borrowed = false;
  bool fits_descriptor = true;  ///< An application's may lack the usage or the alignment.
  /// The last submission that touches it. Guarded by whatever guards the queue.
  Ticket last_use = 0;
};

/// Thread-safe. It must outlive its allocations.
class Allocator {
 public:
  explicit Allocator(const Context& context);
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator();

  /// Null if memory is short.
  std::shared_ptr<Allocation> try_allocate(uint64_t bytes, Placement placement);
  /// Throws MemoryError.
  std::shared_ptr<Allocation> allocate(uint64_t bytes, Placement placement);

  /// The application's buffer from `offset` on. Throws ValueError if kernels could not use it.
  Allocation borrow(const weft::vulkan::BufferInfo& buffer, uint64_t offset) const;
  /// A square RGBA8 image for transfers. Throws MemoryError.
  Owned<VkImage> allocate_image(uint32_t side);

  /// Bytes that Placement::device could still get, with other programs' use counted in.
  uint64_t available();

 private:
  VkDeviceAddress address_of(VkBuffer buffer) const;

  const Context& context_;
  VmaAllocator_T* vma_ = nullptr;
};

}  // namespace weft::backend::vulkan
