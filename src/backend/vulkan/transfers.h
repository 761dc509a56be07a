#pragma once

#include "backend/vulkan/queue.h"

namespace weft::backend::vulkan {

/// Moves bytes to and from the device, in queue order. Guarded by whatever guards the queue.
class Transfers {
 public:
  Transfers(const Context& context, Allocator& allocator, Timeline& timeline, Queue& queue)
      : context_(context), allocator_(allocator), timeline_(timeline), queue_(queue) {}

  /// The copy may wait in the open submission for the next flush.
  void write(Allocation& target, uint64_t offset, std::span<const std::byte> bytes);
  /// Queues a copy into the mapped `target`, which is done when the ticket is reached. While the
  /// device is busy, a small one waits in the open submission, so that several share one.
  Ticket read(Allocation& source, uint64_t offset, uint64_t bytes, Allocation& target);

 private:
  bool is_idle(const Allocation& allocation) { return timeline_.reached(allocation.last_use); }
  VkCommandBuffer begin_transfer(std::initializer_list<Allocation*> touched);
  void end_transfer();
  void write_staged(Allocation& target, uint64_t offset, std::span<const std::byte> bytes);
  Allocation& staging_with_room();

  const Context& context_;
  Allocator& allocator_;
  Timeline& timeline_;
  Queue& queue_;

  /// The host fills one while the device drains the others.
  std::array<std::shared_ptr<Allocation>, 4> staging_;
  size_t filling_ = 0;
  uint64_t filled_bytes_ = 0;
  uint32_t transfers_ = 0;
};

}  // namespace weft::backend::vulkan
