#include "backend/vulkan/queue.h"

#include <bit>
#include <cstring>
#include <utility>

#include "backend/exit.h"
#include "core/format.h"
#include "core/rounding.h"

namespace weft::backend::vulkan {
namespace {

constexpr uint64_t argument_capacity = 64 * 1024;

constexpr VkPipelineStageFlags kernels = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags all_work = kernels | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kernel_accesses = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
constexpr VkAccessFlags all_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags all_accesses = kernel_accesses | all_writes | VK_ACCESS_TRANSFER_READ_BIT;

}  // namespace

Queue::Queue(const Context& context, Allocator& allocator, Timeline& timeline)
    : context_(context), allocator_(allocator), timeline_(timeline) {}

VkCommandBuffer Queue::commands() {
  if (!is_open()) open();
  return current().commands;
}

void Queue::create_commands(Submission& submission) const {
  const Api& api = context_.api();
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                     .queueFamilyIndex = context_.handles().queue_family};
  submission.pool =
      context_.create(api.vkCreateCommandPool, api.vkDestroyCommandPool, pool, "record commands");
  const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = *submission.pool,
                                        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                        .commandBufferCount = 1};
  context_.check(api.vkAllocateCommandBuffers(context_.device(), &one, &submission.commands),
                 "record commands");
}

void Queue::open() {
  flush();
  const Api& api = context_.api();
  Submission& submission = current();
  if (submission.commands == VK_NULL_HANDLE) create_commands(submission);
  if (next_ticket() > max_in_flight) timeline_.wait(next_ticket() - max_in_flight);
  context_.check(api.vkResetCommandPool(context_.device(), *submission.pool, 0), "record commands");
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  context_.check(api.vkBeginCommandBuffer(submission.commands, &begin), "record commands");
  state_ = State::open;
  argument_bytes_ = 0;
  if (follows_application_) {
    barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT, all_work, all_accesses);
  } else {
    full_barrier();
  }
}

void Queue::barrier(VkPipelineStageFlags earlier, VkAccessFlags written, VkPipelineStageFlags later,
                    VkAccessFlags accessed) {
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = written,
                               .dstAccessMask = accessed};
  context_.api().vkCmdPipelineBarrier(commands(), earlier, later, 0, 1, &memory, 0, nullptr, 0,
                                      nullptr);
}

void Queue::full_barrier() { barrier(all_work, all_writes, all_work, all_accesses); }

void Queue::barrier_between_dispatches() {
  barrier(kernels, VK_ACCESS_SHADER_WRITE_BIT, kernels, kernel_accesses);
}

void Queue::follow_application() {
  if (!std::exchange(follows_application_, true)) flush();
}

void Queue::wait_for(const weft::vulkan::TimelinePoint& point) {
  flush();
  open();
  submit(&point);
}

void Queue::prepare(bool with_arguments) {
  commands();
  std::shared_ptr<Allocation>& arguments = current().arguments;
  if (with_arguments && !arguments) {
    arguments = allocator_.allocate(argument_capacity, Placement::arguments);
  }
}

Allocation Queue::place_arguments(std::span<const uint32_t> words, uint32_t alignment) {
  const uint64_t padded = round_up(words.size_bytes(), 16U);
  if (padded > argument_capacity) {
    fail<ValueError>("{}: a dispatch has {} of parameters, and at most {} fit. Use a buffer.",
                     context_.name(), format_bytes(padded), format_bytes(argument_capacity));
  }
  if (round_up(argument_bytes_, alignment) + padded > argument_capacity) flush();
  prepare(true);
  const std::shared_ptr<Allocation>& arguments = current().arguments;
  const uint64_t offset = round_up(argument_bytes_, alignment);
  argument_bytes_ = offset + padded;
  std::memcpy(arguments->mapped + offset, words.data(), words.size_bytes());
  return {.buffer = arguments->buffer, .offset = offset, .address = arguments->address + offset};
}

void Queue::start(Ticket ticket) {
  if (ticket <= submitted_) return;
  const auto held = lock();
  flush();
}

void Queue::end() {
  if (host_reads_ || context_.adapter().shares_memory) {
    barrier(all_work, all_writes, VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  }
  host_reads_ = false;
  state_ = State::ended;
  const VkResult result = context_.api().vkEndCommandBuffer(current().commands);
  // The commands are gone, and they included writes that their callers count on.
  if (result != VK_SUCCESS) context_.lose("a submission that the driver could not record");
  context_.check(result, "submit work");
}

VkResult Queue::hand_to_driver(const weft::vulkan::TimelinePoint* after) {
  const Ticket ticket = next_ticket();
  VkSemaphore semaphore = timeline_.semaphore();
  VkTimelineSemaphoreSubmitInfo values{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                       .signalSemaphoreValueCount = 1,
                                       .pSignalSemaphoreValues = &ticket};
  const VkPipelineStageFlags waiting = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                    .pNext = &values,
                    .pWaitDstStageMask = &waiting,
                    .commandBufferCount = 1,
                    .pCommandBuffers = &current().commands,
                    .signalSemaphoreCount = 1,
                    .pSignalSemaphores = &semaphore};
  if (after != nullptr) {
    info.waitSemaphoreCount = values.waitSemaphoreValueCount = 1;
    info.pWaitSemaphores = &after->semaphore;
    values.pWaitSemaphoreValues = &after->value;
  }
  const Handles& handles = context_.handles();
  const std::scoped_lock shared_with_application(*handles.queue_mutex);
  return context_.api().vkQueueSubmit(handles.queue, 1, &info, VK_NULL_HANDLE);
}

Ticket Queue::submit(const weft::vulkan::TimelinePoint* after) {
  context_.check(VK_SUCCESS, "submit work");
  if (state_ == State::none) return submitted_;
  if (is_open()) end();

  const Ticket ticket = next_ticket();
  const VkResult result = hand_to_driver(after);
  if (result == VK_SUCCESS) {
    state_ = State::none;
    submitted_ = ticket;
  } else if (result != VK_ERROR_DEVICE_LOST && !is_out_of_memory(result)) {
    // Only for a lack of memory does Vulkan promise that the call had no effect.
    context_.lose("a submission that the driver refused");
  }
  // Drivers and layers make statics as they first meet each command, which gets ever rarer.
  if (std::has_single_bit(ticket)) ExitHook::move_ahead_of_driver();
  context_.check(result, "submit work");
  return ticket;
}

}  // namespace weft::backend::vulkan
