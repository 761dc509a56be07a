#include "backend/vulkan/timeline.h"

#include <algorithm>
#include <array>
#include <new>

#include "backend/exit.h"
#include "core/interrupt.h"

namespace weft::backend::vulkan {
namespace {

/// Never destroys it: the only safe end for an object in use that nothing can keep track of.
void never_release(std::shared_ptr<const void> object) {
  alignas(decltype(object)) std::array<std::byte, sizeof(object)> nowhere{};
  new (nowhere.data()) std::shared_ptr<const void>(std::move(object));
}

}  // namespace

Timeline::Timeline(const Context& context) : context_(context) {
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                   .pNext = &type};
  semaphore_ = context.create(context.api().vkCreateSemaphore, context.api().vkDestroySemaphore,
                              info, "create a semaphore");
}

void Timeline::note_reached(Ticket ticket) {
  Ticket known = reached_;
  while (known < ticket && !reached_.compare_exchange_weak(known, ticket)) {
  }
}

VkResult Timeline::poll() {
  Ticket value = 0;
  const VkResult result =
      context_.api().vkGetSemaphoreCounterValue(context_.device(), *semaphore_, &value);
  if (result != VK_SUCCESS) return result;
  // Some drivers release the waiters of a lost device this way.
  if (value == UINT64_MAX) return VK_ERROR_DEVICE_LOST;
  note_reached(value);
  return VK_SUCCESS;
}

VkResult Timeline::block(Ticket ticket, uint64_t nanoseconds) {
  if (ticket <= reached_) return VK_SUCCESS;
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = semaphore_.get(),
                                 .pValues = &ticket};
  const VkResult result = context_.api().vkWaitSemaphores(context_.device(), &info, nanoseconds);
  return result == VK_SUCCESS ? poll() : result;
}

VkResult Timeline::block_in_slices(Ticket ticket) {
  const uint64_t slice =
      is_interruptible() ? std::chrono::nanoseconds(interrupt_interval).count() : UINT64_MAX;
  VkResult result = VK_TIMEOUT;
  while (result == VK_TIMEOUT) {
    if (ticket > reached_) check_interrupt();
    result = block(ticket, slice);
  }
  return result;
}

bool Timeline::reached(Ticket ticket) {
  if (ticket > reached_) context_.check(poll(), "check on its work");
  return ticket <= reached_;
}

bool Timeline::wait(Ticket ticket, std::chrono::nanoseconds timeout) {
  const bool forever = timeout == std::chrono::nanoseconds::max();
  const auto nanoseconds = static_cast<uint64_t>(std::max<int64_t>(timeout.count(), 0));
  const VkResult result = forever ? block_in_slices(ticket) : block(ticket, nanoseconds);
  context_.check(result, "finish its work");
  collect();
  return result == VK_SUCCESS;
}

void Timeline::drain(Ticket ticket) noexcept {
  if (block(ticket, UINT64_MAX) == VK_SUCCESS) return;
  // A wait can also fail for lack of memory, while the work still runs.
  const Handles& handles = context_.handles();
  const std::scoped_lock shared_with_application(*handles.queue_mutex);
  context_.api().vkQueueWaitIdle(handles.queue);
}

void Timeline::retire(std::shared_ptr<const void> object, Ticket last_use) {
  const bool exiting = process_is_exiting();
  if (!exiting && last_use > reached_) poll();
  if (!exiting && last_use <= reached_) {
    object.reset();
    return;
  }
  const std::scoped_lock lock(mutex_);
  try {
    retired_.emplace_back(last_use, object);
  } catch (const std::bad_alloc&) {
    never_release(std::move(object));
  }
}

void Timeline::collect() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(retired_, [&](const auto& entry) { return entry.first <= reached_; });
}

bool Timeline::holds_retired() {
  const std::scoped_lock lock(mutex_);
  return !retired_.empty();
}

}  // namespace weft::backend::vulkan
