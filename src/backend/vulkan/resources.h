#pragma once

// The objects that a Vulkan device hands out. Each keeps the device alive, and leaves its Vulkan
// objects to the timeline, since queued work may still use them.

#include <utility>

#include "backend/pool.h"
#include "backend/vulkan/allocator.h"
#include "backend/vulkan/compiler.h"
#include "backend/vulkan/timeline.h"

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

  static Allocation& of(Buffer& buffer) {
    return PooledAllocation::of(static_cast<VulkanBuffer&>(buffer).lease_);
  }

 private:
  std::shared_ptr<Device> device_;
  Pool::Lease lease_;
};

class VulkanProgram final : public Program {
 public:
  VulkanProgram(std::shared_ptr<Device> device, Timeline& timeline, Pipeline pipeline)
      : device_(std::move(device)), timeline_(timeline), pipeline_(std::move(pipeline)) {}
  ~VulkanProgram() override { timeline_.retire(std::move(pipeline_.handle), last_use_); }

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
  VulkanReadback(std::shared_ptr<Device> device, Timeline& timeline, Pool::Lease lease,
                 uint64_t bytes, Ticket ticket)
      : device_(std::move(device)),
        timeline_(timeline),
        lease_(std::move(lease)),
        bytes_(bytes),
        ticket_(ticket) {}

  bool ready() override { return timeline_.reached(ticket_); }
  std::span<const std::byte> wait() override {
    timeline_.wait(ticket_);
    return {PooledAllocation::of(lease_).mapped, bytes_};
  }

 private:
  std::shared_ptr<Device> device_;
  Timeline& timeline_;
  Pool::Lease lease_;
  size_t bytes_;
  Ticket ticket_;
};

}  // namespace weft::backend::vulkan
