#include "backend/vulkan/dispatcher.h"

#include <algorithm>

#include "backend/loss.h"
#include "backend/vulkan/resources.h"
#include "core/format.h"
#include "core/log.h"

namespace weft::backend::vulkan {
namespace {

const VulkanProgram& program_of(const Dispatch& dispatch) {
  return static_cast<const VulkanProgram&>(*dispatch.program);
}

void append_address(std::vector<uint32_t>& words, VkDeviceAddress address) {
  words.push_back(static_cast<uint32_t>(address));
  words.push_back(static_cast<uint32_t>(address >> 32));
}

std::vector<Allocation*> allocations_of(std::span<Buffer* const> buffers) {
  std::vector<Allocation*> allocations;
  allocations.reserve(buffers.size());
  for (Buffer* buffer : buffers) allocations.push_back(&VulkanBuffer::of(*buffer));
  return allocations;
}

void check_descriptors(const Dispatch& dispatch, const Pipeline& pipeline) {
  if (std::ranges::all_of(allocations_of(dispatch.buffers), &Allocation::fits_descriptor)) return;
  fail<ValueError>(
      "shader '{}': a wrapped buffer lacks VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, or its offset is "
      "not a multiple of minStorageBufferOffsetAlignment. Pass a copy of its array.",
      pipeline.signature.name);
}

}  // namespace

void Dispatcher::check_arguments(std::span<const Dispatch> dispatches) const {
  const uint32_t max_groups = context_.adapter().capabilities.features.max_groups;
  for (const Dispatch& dispatch : dispatches) {
    const Pipeline& pipeline = program_of(dispatch).pipeline();
    check_dispatch(dispatch, pipeline.signature, context_.name(), max_groups);
    if (pipeline.raw) check_descriptors(dispatch, pipeline);
  }
}

void Dispatcher::push_arguments(const Pipeline& pipeline, std::span<Buffer* const> buffers,
                                std::span<const uint32_t> params) {
  words_.clear();
  for (Buffer* buffer : buffers) append_address(words_, VulkanBuffer::of(*buffer).address);
  words_.insert(words_.end(), params.begin(), params.end());
  if (pipeline.arguments.spilled > 0) {
    const VkDeviceAddress rest =
        queue_.place_arguments(std::span(words_).last(pipeline.arguments.spilled)).address;
    words_.resize(pipeline.arguments.pushed);
    append_address(words_, rest);
  }
  if (words_.empty()) return;
  context_.api().vkCmdPushConstants(queue_.commands(), layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                    static_cast<uint32_t>(4 * words_.size()), words_.data());
}

void Dispatcher::bind(const Dispatch& dispatch) {
  const Pipeline& pipeline = program_of(dispatch).pipeline();
  const auto buffers = dispatch.buffers.first(pipeline.signature.buffer_count);
  const auto params = dispatch.params.first(pipeline.signature.param_count);
  if (pipeline.raw) {
    descriptors_.bind(*pipeline.raw, allocations_of(buffers), params);
  } else {
    push_arguments(pipeline, buffers, params);
  }
  context_.api().vkCmdBindPipeline(queue_.commands(), VK_PIPELINE_BIND_POINT_COMPUTE,
                                   *pipeline.handle);
  program_of(dispatch).note_use(queue_.next_ticket());
  for (Buffer* buffer : buffers) VulkanBuffer::of(*buffer).last_use = queue_.next_ticket();
}

void Dispatcher::launch(const Dispatch& dispatch) {
  const auto [x, y, z] = dispatch.groups;
  context_.api().vkCmdDispatch(queue_.commands(), x, y, z);
}

void Dispatcher::spend(uint64_t cost) {
  if (budget_.spend(cost)) try_to_flush();
}

void Dispatcher::prepare(std::span<const Dispatch> dispatches) {
  const auto has_placed_arguments = [](const Dispatch& dispatch) {
    const Pipeline& pipeline = program_of(dispatch).pipeline();
    return pipeline.raw || pipeline.arguments.spilled > 0;
  };
  try {
    if (queue_.has_host_reads()) queue_.flush();  // They must not wait for these dispatches.
    if (queue_.is_open()) queue_.full_barrier();
    queue_.prepare(std::ranges::any_of(dispatches, has_placed_arguments));
  } catch (const MemoryError& error) {
    throw NothingQueued(error.what());
  }
}

// An error would make the caller give up what is updated in place, though all the work will run.
Ticket Dispatcher::try_to_flush() {
  try {
    return queue_.flush();
  } catch (const MemoryError& error) {
    log(LogLevel::warning, weft::format("{} The next call will try again.", error.what()));
    return queue_.next_ticket();
  }
}

Ticket Dispatcher::submit(std::span<const Dispatch> dispatches) {
  check_arguments(dispatches);
  if (dispatches.empty()) return queue_.flush();
  prepare(dispatches);
  budget_ = SubmissionBudget(context_.adapter().info.kind);
  for (const Dispatch& dispatch : dispatches) {
    const bool is_first = &dispatch == dispatches.data();
    if (dispatch.barrier && !is_first && queue_.is_open()) queue_.barrier_between_dispatches();
    bind(dispatch);
    launch(dispatch);
    spend(dispatch.cost);
  }
  return try_to_flush();
}

std::vector<double> Dispatcher::submit_timed(std::span<const Dispatch> dispatches) {
  check_arguments(dispatches);
  if (dispatches.empty()) return {};
  stopwatch_.reset(static_cast<uint32_t>(dispatches.size()));
  for (const Dispatch& dispatch : dispatches) {
    bind(dispatch);
    queue_.full_barrier();
    stopwatch_.click();
    launch(dispatch);
    stopwatch_.click();
    spend(dispatch.cost);
  }
  timeline_.wait(queue_.flush());
  return stopwatch_.seconds();
}

}  // namespace weft::backend::vulkan
