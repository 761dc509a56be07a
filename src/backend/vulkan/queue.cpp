#include "backend/vulkan/queue.h"

#include <bit>
#include <cstring>

#include "backend/vulkan/exit.h"
#include "core/format.h"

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
    : context_(context), allocator_(allocator), timeline_(timeline) {
  context.api().vkGetDeviceQueue(context.device(), context.adapter().queue_family, 0, &queue_);
}

VkCommandBuffer Queue::commands() {
  if (!is_open_) open();
  return current().commands;
}

void Queue::create_commands(Submission& submission) const {
  const Api& api = context_.api();
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                     .queueFamilyIndex = context_.adapter().queue_family};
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
  if (dropped_work_) {
    fail<DeviceError>("{} lost work in a failed submission. Restart the program.", context_.id());
  }
  const Api& api = context_.api();
  Submission& submission = current();
  if (submission.commands == VK_NULL_HANDLE) create_commands(submission);
  if (next_ticket() > max_in_flight) timeline_.wait(next_ticket() - max_in_flight);
  context_.check(api.vkResetCommandPool(context_.device(), *submission.pool, 0), "record commands");
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  context_.check(api.vkBeginCommandBuffer(submission.commands, &begin), "record commands");
  is_open_ = true;
  argument_bytes_ = 0;
  full_barrier();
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

void Queue::barrier_before_host() {
  barrier(all_work, all_writes, VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
}

VkDeviceAddress Queue::place_arguments(std::span<const uint32_t> words) {
  const uint64_t padded = (words.size_bytes() + 15) / 16 * 16;
  if (padded > argument_capacity) {
    fail<ValueError>("{}: a dispatch has {} of parameters, and at most {} fit. Use a buffer.",
                     context_.id(), format_bytes(padded), format_bytes(argument_capacity));
  }
  if (argument_bytes_ + padded > argument_capacity) flush();
  commands();
  std::shared_ptr<Allocation>& arguments = current().arguments;
  if (!arguments) arguments = allocator_.allocate(argument_capacity, Placement::arguments);
  const uint64_t offset = std::exchange(argument_bytes_, argument_bytes_ + padded);
  std::memcpy(arguments->mapped + offset, words.data(), words.size_bytes());
  return arguments->address + offset;
}

Ticket Queue::flush() {
  if (!is_open_) return submitted_;
  if (context_.adapter().shares_memory) barrier_before_host();

  const Ticket ticket = next_ticket();
  VkSemaphore semaphore = timeline_.semaphore();
  const VkTimelineSemaphoreSubmitInfo signal{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &ticket};
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &signal,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &current().commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &semaphore};
  is_open_ = false;
  VkResult result = context_.api().vkEndCommandBuffer(current().commands);
  if (result == VK_SUCCESS) result = context_.api().vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
  if (result == VK_SUCCESS) {
    submitted_ = ticket;
  } else {
    dropped_work_ = true;
  }
  // Drivers and layers make statics as they first meet each command, which gets ever rarer.
  if (std::has_single_bit(ticket)) ExitHook::move_ahead_of_driver();
  context_.check(result, "submit work");
  return ticket;
}

}  // namespace weft::backend::vulkan
