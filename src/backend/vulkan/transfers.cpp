#include "backend/vulkan/transfers.h"

#include <algorithm>
#include <cstring>

#include "backend/cpu/thread_pool.h"
#include "core/interrupt.h"
#include "core/rounding.h"

namespace weft::backend::vulkan {
namespace {

constexpr uint64_t staging_bytes = uint64_t{8} << 20;
/// Up to this size, bytes travel inside the command buffer.
constexpr uint64_t inline_bytes = 4096;
/// Bounds the command buffer of a program that only moves bytes.
constexpr uint32_t transfers_per_flush = 1024;
/// Up to this size, a read takes less time than a submission of its own.
constexpr uint64_t small_read_bytes = 4096;
/// A thread's share of a copy. Waking it for less would not pay.
constexpr size_t piece_bytes = size_t{512} << 10;

/// One core copies at a fraction of the bus's rate, and at less from a file that it must page in.
void copy_in_parallel(std::byte* target, std::span<const std::byte> bytes) {
  const Uninterrupted whole;
  cpu::parallel_for(divide_up(bytes.size(), piece_bytes), [&](size_t piece, size_t) {
    const size_t start = piece * piece_bytes;
    std::memcpy(target + start, bytes.data() + start, std::min(piece_bytes, bytes.size() - start));
  });
}

}  // namespace

// Dispatches are always flushed, so an open submission holds only transfers. Those need a barrier
// only if they touch the same allocation.
VkCommandBuffer Transfers::begin_transfer(std::initializer_list<Allocation*> touched) {
  VkCommandBuffer commands = queue_.commands();
  const Ticket ticket = queue_.next_ticket();
  if (std::ranges::count(touched, ticket, &Allocation::last_use) > 0) queue_.full_barrier();
  for (Allocation* allocation : touched) allocation->last_use = ticket;
  return commands;
}

void Transfers::end_transfer() {
  if (++transfers_ % transfers_per_flush == 0) queue_.flush();
}

void Transfers::write(Allocation& target, uint64_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (target.mapped != nullptr && is_idle(target)) {
    copy_in_parallel(target.mapped + offset, bytes);
    return;
  }
  if (bytes.size() <= inline_bytes && offset % 4 == 0 && bytes.size() % 4 == 0) {
    context_.api().vkCmdUpdateBuffer(begin_transfer({&target}), target.buffer, offset, bytes.size(),
                                     bytes.data());
  } else {
    write_staged(target, offset, bytes);
  }
  end_transfer();
}

void Transfers::write_staged(Allocation& target, uint64_t offset,
                             std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    Allocation& staging = staging_with_room();
    const uint64_t count = std::min<uint64_t>(bytes.size(), staging_bytes - filled_bytes_);
    copy_in_parallel(staging.mapped + filled_bytes_, bytes.first(count));
    const VkBufferCopy region{.srcOffset = filled_bytes_, .dstOffset = offset, .size = count};
    context_.api().vkCmdCopyBuffer(begin_transfer({&target}), staging.buffer, target.buffer, 1,
                                   &region);
    staging.last_use = queue_.next_ticket();
    filled_bytes_ += round_up(count, 256U);  // Copy engines are fastest from aligned sources.
    offset += count;
    bytes = bytes.subspan(count);
  }
}

Allocation& Transfers::staging_with_room() {
  if (filled_bytes_ == staging_bytes) {
    queue_.flush();
    const size_t next = (filling_ + 1) % staging_.size();
    if (staging_.at(next)) timeline_.wait(staging_.at(next)->last_use);
    filling_ = next;
    filled_bytes_ = 0;
  }
  std::shared_ptr<Allocation>& staging = staging_.at(filling_);
  if (!staging) staging = allocator_.allocate(staging_bytes, Placement::upload);
  return *staging;
}

Ticket Transfers::read(Allocation& source, uint64_t offset, uint64_t bytes, Allocation& target) {
  if (bytes == 0) return 0;
  if (source.mapped != nullptr && source.host_cached && is_idle(source) && is_idle(target)) {
    std::memcpy(target.mapped, source.mapped + offset, bytes);
    return 0;
  }
  const VkBufferCopy region{.srcOffset = source.offset + offset, .size = bytes};
  context_.api().vkCmdCopyBuffer(begin_transfer({&source, &target}), source.buffer, target.buffer,
                                 1, &region);
  queue_.expect_host_read();
  // The application orders its writes after what has been submitted, so its buffers cannot wait.
  if (bytes > small_read_bytes || source.borrowed || timeline_.reached(queue_.submitted()))
    return queue_.flush();
  end_transfer();
  return target.last_use;
}

}  // namespace weft::backend::vulkan
