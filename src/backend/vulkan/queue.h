#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <span>

#include "backend/vulkan/allocator.h"
#include "backend/vulkan/timeline.h"

namespace weft::backend::vulkan {

/// Gathers commands into submissions. Each begins with a barrier, so it sees all earlier work.
/// Callers hold `lock()`, except for `submitted` and `start`.
class Queue {
 public:
  Queue(const Context& context, Allocator& allocator, Timeline& timeline);

  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

  /// The command buffer of the open submission. Opening one waits if too many are in flight.
  VkCommandBuffer commands();
  bool is_open() const { return state_ == State::open; }
  /// What the open submission, or else the next, will signal.
  Ticket next_ticket() const { return submitted_ + 1; }
  Ticket submitted() const { return submitted_; }

  /// Orders all later transfers and dispatches after all earlier ones.
  void full_barrier();
  void barrier_between_dispatches();
  /// The host will read what the open submission writes.
  void expect_host_read() { host_reads_ = true; }
  bool has_host_reads() const { return host_reads_; }

  /// From now on, submissions also see all that the application has submitted to this queue.
  void follow_application();
  /// Holds back all later work until the semaphore reaches the value.
  void wait_for(const weft::vulkan::TimelinePoint& point);

  /// Takes all that an open submission may need of memory, and opens one.
  void prepare(bool with_arguments);
  /// Copies `words` to where the open submission's kernels can read them. If there is no room left,
  /// it starts a new submission.
  Allocation place_arguments(std::span<const uint32_t> words, uint32_t alignment = 16);

  /// Submits what is open, and gives the ticket of all the work so far. After a MemoryError that
  /// work is still queued, and the next call submits it. Any other error loses the device.
  Ticket flush() { return submit(nullptr); }
  /// Submits the work of `ticket` if that is still open.
  void start(Ticket ticket);

 private:
  /// One has `ended` only while the driver lacks the memory to take it.
  enum class State : uint8_t { none, open, ended };
  struct Submission {
    Owned<VkCommandPool> pool;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    std::shared_ptr<Allocation> arguments;
  };
  /// A decoding step takes two, so the host can be several steps ahead.
  static constexpr size_t max_in_flight = 32;

  Submission& current() { return ring_.at(next_ticket() % max_in_flight); }
  void open();
  Ticket submit(const weft::vulkan::TimelinePoint* after);
  void end();
  VkResult hand_to_driver(const weft::vulkan::TimelinePoint* after);
  void create_commands(Submission& submission) const;
  void barrier(VkPipelineStageFlags earlier, VkAccessFlags written, VkPipelineStageFlags later,
               VkAccessFlags accessed);

  const Context& context_;
  Allocator& allocator_;
  Timeline& timeline_;
  std::mutex mutex_;
  std::array<Submission, max_in_flight> ring_;
  std::atomic<Ticket> submitted_ = 0;
  State state_ = State::none;
  bool host_reads_ = false;
  bool follows_application_ = false;
  uint64_t argument_bytes_ = 0;
};

}  // namespace weft::backend::vulkan
