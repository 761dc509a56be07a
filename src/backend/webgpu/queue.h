#pragma once

#include <chrono>
#include <deque>
#include <mutex>

#include "backend/webgpu/gpu.h"

namespace weft::backend::webgpu {

/// Bounds the work and the uploads that are in flight. Thread-safe.
class Queue {
 public:
  explicit Queue(Gpu& gpu) : gpu_(gpu) {}

  /// `offset` and the size are multiples of 4.
  void write(WGPUBufferImpl* buffer, uint64_t offset, std::span<const std::byte> bytes);
  Ticket submit(std::span<const Command> commands);
  /// Starts the writes that no submission has carried yet.
  Ticket flush();

  /// False if the time ran out first.
  bool wait(Ticket ticket, std::chrono::nanoseconds timeout);
  void synchronize() { gpu_.wait(flush()); }

 private:
  Ticket submit_locked(std::span<const Command> commands);
  Ticket last_ticket() const { return recent_.empty() ? 0 : recent_.back(); }

  Gpu& gpu_;
  std::mutex mutex_;
  std::deque<Ticket> recent_;
  uint64_t staged_bytes_ = 0;
};

}  // namespace weft::backend::webgpu
