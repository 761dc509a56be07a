#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <mutex>
#include <utility>

#include "backend/vulkan/context.h"

namespace weft::backend::vulkan {

/// How far the device has got, and the objects that must live until it gets further. Each
/// submission signals the next ticket. Thread-safe.
class Timeline {
 public:
  explicit Timeline(const Context& context);

  VkSemaphore semaphore() const { return *semaphore_; }
  bool reached(Ticket ticket);
  /// False if the time ran out first. The ticket's work must have been submitted.
  bool wait(Ticket ticket, std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max());
  /// Like `wait`, for destructors: a lost device counts as finished.
  void drain(Ticket ticket) noexcept;

  /// Keeps `object` until `last_use` is reached. Safe in destructors.
  void retire(std::shared_ptr<const void> object, Ticket last_use);
  /// Destroys the retired objects whose time has come.
  void collect();
  bool holds_retired();

 private:
  VkResult poll();
  VkResult block(Ticket ticket, uint64_t nanoseconds);
  /// Without a time limit, but the host can interrupt it.
  VkResult block_in_slices(Ticket ticket);
  void note_reached(Ticket ticket);

  const Context& context_;
  Owned<VkSemaphore> semaphore_;
  std::atomic<Ticket> reached_ = 0;
  std::mutex mutex_;
  std::deque<std::pair<Ticket, std::shared_ptr<const void>>> retired_;
};

}  // namespace weft::backend::vulkan
