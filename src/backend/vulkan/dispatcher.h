#pragma once

#include "backend/gpu_rules.h"
#include "backend/vulkan/compiler.h"
#include "backend/vulkan/descriptors.h"
#include "backend/vulkan/queue.h"
#include "backend/vulkan/stopwatch.h"

namespace weft::backend::vulkan {

/// Records and submits dispatches. Guarded by whatever guards the queue.
class Dispatcher {
 public:
  Dispatcher(const Context& context, Timeline& timeline, Queue& queue, VkPipelineLayout layout)
      : context_(context),
        timeline_(timeline),
        queue_(queue),
        layout_(layout),
        descriptors_(context, timeline, queue),
        stopwatch_(context, timeline, queue),
        budget_(context.adapter().info.kind) {}

  Ticket submit(std::span<const Dispatch> dispatches);
  std::vector<double> submit_timed(std::span<const Dispatch> dispatches);

 private:
  void check_arguments(std::span<const Dispatch> dispatches) const;
  /// Does what may run out of memory while nothing is recorded yet. Throws NothingQueued.
  void prepare(std::span<const Dispatch> dispatches);
  /// Like `Queue::flush`, but if memory is short the work stays queued, with a warning.
  Ticket try_to_flush();
  void bind(const Dispatch& dispatch);
  void push_arguments(const Pipeline& pipeline, std::span<Buffer* const> buffers,
                      std::span<const uint32_t> params);
  void launch(const Dispatch& dispatch);
  /// Counts the dispatch into the open submission, and submits that if it is long enough.
  void spend(uint64_t cost);

  const Context& context_;
  Timeline& timeline_;
  Queue& queue_;
  VkPipelineLayout layout_;
  Descriptors descriptors_;
  Stopwatch stopwatch_;
  std::vector<uint32_t> words_;
  SubmissionBudget budget_;
};

}  // namespace weft::backend::vulkan
