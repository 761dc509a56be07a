#pragma once

#include "backend/vulkan/queue.h"

namespace weft::backend::vulkan {

/// Times intervals of the queue with the device's own clock.
class Stopwatch {
 public:
  Stopwatch(const Context& context, Timeline& timeline, Queue& queue)
      : context_(context), timeline_(timeline), queue_(queue) {}

  void reset(uint32_t intervals);
  /// Starts or ends an interval, once the commands so far are done.
  void click();
  /// Of each interval. Their commands must have been submitted.
  std::vector<double> seconds() const;

 private:
  uint32_t clock_bits() const;

  const Context& context_;
  Timeline& timeline_;
  Queue& queue_;
  Owned<VkQueryPool> queries_;
  uint32_t clicks_ = 0;
};

}  // namespace weft::backend::vulkan
