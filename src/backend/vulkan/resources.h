#pragma once

// The objects that a Vulkan device hands out. Each keeps the device alive, and leaves its Vulkan
// objects to the timeline, since queued work may still use them.

#include <utility>

#include "backend/pool.h"
#include "backend/vulkan/allocator.h"
#include "backend/vulkan/compiler.h"
#include "backend/vulkan/queue.h"

namespace weft::backend::vulkan {

class PooledAllocation final : public Block {
 public:
  PooledAllocation(uint64_t bytes, std::shared_ptr<Allocation> allocation, Timeline& timeline)
      : Block(bytes), allocation_(std::move(allocation)), timeline_(timeline) {}
  ~PooledAllocation() override {
    const Ticket last_use = allocation_->last_use;
    timeline_.retire(std::move(allocation_), last_use);
  }

  static Allocation& of(const Pool::Lease& lease) {
    return *static_cast<PooledAllocation&>(*lease).allocation_;
  }

 private:
  std::shared_ptr<Allocation> allocation_;
  Timeline& timeline_;
};

class VulkanBuffer final : public Buffer {
 public:
  VulkanBuffer(uint64_t bytes, std::shared_ptr<Device> device, Pool::Lease lease)
      : Buffer(bytes), device_(std::move(device)), lease_(std::move(lease)) {}
  VulkanBuffer(uint64_t bytes, std::shared_ptr<Device> device, const Allocation& borrowed)
      : Buffer(bytes), device_(std::move(device)), borrowed_(borrowed) {}

  static Allocation& of(Buffer& buffer) {
    auto& self = static_cast<VulkanBuffer&>(buffer);
    return self.lease_ ? PooledAllocation::of(self.lease_) : self.borrowed_;
  }

 private:
  std::shared_ptr<Device> device_;
  Pool::Lease lease_;
  Allocation borrowed_;
};

class VulkanProgram final : public Program {
 public:
  VulkanProgram(std::shared_ptr<Device> device, Timeline& timeline, Pipeline pipeline)
      : device_(std::move(device)), timeline_(timeline), pipeline_(std::move(pipeline)) {}
  ~VulkanProgram() override {
    timeline_.retire(std::move(pipeline_.handle), last_use_);
    if (pipeline_.raw) timeline_.retire(std::move(pipeline_.raw), last_use_);
  }

  const Pipeline& pipeline() const { return pipeline_; }
  /// Guarded by whatever guards the queue.
  void note_use(Ticket ticket) const { last_use_ = ticket; }

 private:
  std::shared_ptr<Device> device_;
  Timeline& timeline_;
  Pipeline pipeline_;
  mutable Ticket last_use_ = 0;
};

class VulkanReadback final : public Readback {
 public:
  VulkanReadback(std::shared_ptr<Device> device, Timeline& timeline, Queue& queue,
                 Pool::Lease lease, uint64_t bytes, Ticket ticket)
      : device_(std::move(device)),
        timeline_(timeline),
        queue_(queue),
        lease_(std::move(lease)),
        bytes_(bytes),
        ticket_(ticket) {}

  bool ready() override {
    // A copy that is still open is started once the device has nothing else to do.
    if (ticket_ > queue_.submitted() && timeline_.reached(queue_.submitted()))
      queue_.start(ticket_);
    return timeline_.reached(ticket_);
  }
  std::span<const std::byte> wait() override {
    queue_.start(ticket_);
    timeline_.wait(ticket_);
    return {PooledAllocation::of(lease_).mapped, bytes_};
  }

 private:
  std::shared_ptr<Device> device_;
  Timeline& timeline_;
  Queue& queue_;
  Pool::Lease lease_;
  size_t bytes_;
  Ticket ticket_;
};

}  // namespace weft::backend::vulkan
