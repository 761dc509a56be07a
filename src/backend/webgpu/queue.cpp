#include "backend/webgpu/queue.h"

#include <algorithm>

#include "backend/webgpu/polling.h"

namespace weft::backend::webgpu {
namespace {

/// A decoding step is three submissions, and the next step is queued before the last is read.
constexpr size_t max_in_flight = 12;
/// WebGPU keeps a copy of each write until its submission is done, so those start at this size.
constexpr uint64_t max_staged_bytes = 8 << 20;
/// Each write has a staging buffer of its own, so many small ones count too.
constexpr uint64_t least_staged_bytes = max_staged_bytes / 256;

}  // namespace

void Queue::write(WGPUBufferImpl* buffer, uint64_t offset, std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  for (size_t done = 0; done < bytes.size(); done += max_staged_bytes) {
    const auto piece =
        bytes.subspan(done, std::min<uint64_t>(max_staged_bytes, bytes.size() - done));
    if (staged_bytes_ >= max_staged_bytes) submit_locked({});
    gpu_.write(buffer, offset + done, piece);
    staged_bytes_ += std::max<uint64_t>(piece.size(), least_staged_bytes);
  }
}

Ticket Queue::submit(std::span<const Command> commands) {
  const std::scoped_lock lock(mutex_);
  return submit_locked(commands);
}

Ticket Queue::flush() {
  const std::scoped_lock lock(mutex_);
  return staged_bytes_ > 0 ? submit_locked({}) : last_ticket();
}

Ticket Queue::submit_locked(std::span<const Command> commands) {
  check_interrupt();  // Some drivers wait for the last submission inside the next.
  if (recent_.size() == max_in_flight) {
    gpu_.wait(recent_.front());
    recent_.pop_front();
  }
  recent_.push_back(gpu_.submit(commands));
  staged_bytes_ = 0;
  return last_ticket();
}

bool Queue::wait(Ticket ticket, std::chrono::nanoseconds timeout) {
  std::unique_lock lock(mutex_);
  ticket = std::min(ticket, last_ticket());
  lock.unlock();

  if (!poll_until_finished(gpu_, ticket, timeout)) return false;
  gpu_.wait(ticket);
  return true;
}

}  // namespace weft::backend::webgpu
